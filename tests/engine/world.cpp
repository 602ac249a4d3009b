#include "tests/engine/world.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

namespace muster::engine::test {
namespace {

std::vector<std::string> fieldsOf(std::string_view text, std::string_view separators) {
  std::vector<std::string> fields;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) fields.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return fields;
}

api::FlavorQuotas flavorQuotas(std::string_view text) {
  api::FlavorQuotas flavor{.name = "f"};
  for (const std::string& word : fieldsOf(text, " ")) {
    if (word.back() == ':') {
      flavor.name = word.substr(0, word.size() - 1);
      continue;
    }
    const std::vector<std::string> parts = fieldsOf(word, "=/");
    api::ResourceQuota quota{parts[0], *Quantity::parse(parts[1])};
    for (std::size_t i = 2; i < parts.size(); ++i) {
      (parts[i][0] == 'b' ? quota.borrowingLimit : quota.lendingLimit) =
          *Quantity::parse(parts[i].substr(1));
    }
    flavor.resources.push_back(quota);
  }
  return flavor;
}

}  // namespace

ResourceList resources(std::string_view text) {
  ResourceList list;
  for (const std::string& word : fieldsOf(text, " ")) {
    const std::vector<std::string> parts = fieldsOf(word, "=");
    list[parts[0]] = *Quantity::parse(parts[1]);
  }
  return list;
}

std::string textOf(const ResourceList& list) {
  std::vector<std::string> words;
  for (const auto& [name, quantity] : list) words.push_back(name + "=" + quantity.text());
  return fmt::to_string(fmt::join(words, " "));
}

std::vector<api::ResourceGroup> quotas(std::string_view text) {
  std::vector<api::ResourceGroup> groups;
  for (const std::string& groupText : fieldsOf(text, ";")) {
    api::ResourceGroup& group = groups.emplace_back();
    for (const std::string& each : fieldsOf(groupText, "|"))
      group.flavors.push_back(flavorQuotas(each));
    for (const auto& quota : group.flavors[0].resources)
      group.coveredResources.push_back(quota.name);
  }
  return groups;
}

api::Config fairConfig() {
  api::Config config = api::defaultConfig();
  config.fairSharing = {{api::PreemptionStrategy::LessThanOrEqualToFinalShare,
                         api::PreemptionStrategy::LessThanInitialShare}};
  return config;
}

int seedsOr(int quick) {
  const char* asked = std::getenv("MUSTER_ENGINE_SEEDS");
  return asked != nullptr ? std::stoi(asked) : quick;
}

Tweak preempting(api::PreemptionPolicy within, api::PreemptionPolicy reclaim) {
  return [=](api::ClusterQueueSpec& spec) {
    spec.preemption = {.reclaimWithinCohort = reclaim, .withinClusterQueue = within};
  };
}

void strict(api::ClusterQueueSpec& spec) {
  spec.queueingStrategy = api::QueueingStrategy::StrictFIFO;
}

void World::store(const std::function<void(Engine&)>& change) {
  stored_.push_back(change);
  change(engine);
}

void World::queue(const std::string& name, const std::string& cohort, std::string_view quota,
                  const Tweak& tweak, const StringMap& annotations) {
  api::ClusterQueue queue{.metadata = {.key = {"", name}, .annotations = annotations},
                          .spec = {.resourceGroups = quotas(quota),
                                   .cohortName = cohort,
                                   .namespaceSelector = LabelSelector{}}};
  if (tweak) tweak(queue.spec);
  for (const api::ResourceGroup& group : queue.spec.resourceGroups) {
    for (const api::FlavorQuotas& each : group.flavors) {
      if (!flavors_.contains(each.name)) flavor(each.name);
    }
  }
  queues[name] = queue;
  store([queue](Engine& target) { target.setClusterQueue(queue); });
  localQueue(name, {.clusterQueue = name});
}

void World::cohort(const std::string& name, const std::string& parent, std::string_view quota) {
  const api::Cohort cohort{{.key = {"", name}}, {parent, quotas(quota)}};
  store([cohort](Engine& target) { target.setCohort(cohort); });
}

void World::flavor(const std::string& name, const api::ResourceFlavorSpec& spec) {
  const api::ResourceFlavor flavor = flavors_[name] = {{.key = {"", name}}, spec};
  store([flavor](Engine& target) { target.setFlavor(flavor); });
}

void World::localQueue(const std::string& name, const api::LocalQueueSpec& spec) {
  const api::LocalQueue queue{{.key = {"ns", name}}, spec};
  store([queue](Engine& target) { target.setLocalQueue(queue); });
}

void World::submit(const std::string& name, const std::string& queue, std::string_view requests,
                   std::int32_t priority) {
  now += std::chrono::seconds(1);
  entries[name] = {.key = {"ns", name},
                   .uid = {"uid-" + name},
                   .localQueue = queue,
                   .priority = priority,
                   .queuedAt = now,
                   .demand = {{{.name = "main", .count = 1, .perPod = resources(requests)}}}};
  engine.setWorkload(entries[name]);
}

void World::start(const std::string& name, const std::string& queue, std::string_view requests,
                  std::int32_t priority) {
  submit(name, queue, requests, priority);
  EXPECT_EQ(run(), "+" + name);
}

void World::edit(const std::string& name, const std::function<void(WorkloadEntry&)>& change) {
  change(entries.at(name));
  engine.setWorkload(entries.at(name));
}

void World::finish(const std::string& name) {
  entries.erase(name);
  engine.removeWorkload({"ns", name});
}

void World::release(const std::string& name) {
  edit(name, [](WorkloadEntry& entry) { entry.reservation.reset(); });
}

void World::restart(const api::Config& config) {
  engine = Engine(config);
  for (const auto& [name, entry] : entries) engine.setWorkload(entry);
  for (const auto& change : stored_) change(engine);
}

std::string World::run() {
  last = engine.schedule(now);
  // Nodes that a call frees may let in a Workload of a cohort that it has already visited.
  while (hasNodes && engine.hasWork()) {
    Decisions more = engine.schedule(now);
    std::ranges::move(more.admissions, std::back_inserter(last.admissions));
    std::ranges::move(more.preemptions, std::back_inserter(last.preemptions));
    std::ranges::move(more.waits, std::back_inserter(last.waits));
    last.lookAgain = more.lookAgain;
  }
  std::vector<std::string> words;
  for (const Admit& admit : last.admissions) {
    words.push_back("+" + admit.workload.name);
    edit(admit.workload.name, [&](WorkloadEntry& entry) {
      entry.reservation = {.admission = admit.admission, .reservedAt = now, .admittedAt = now};
    });
  }
  for (const Preempt& preempt : last.preemptions) {
    words.push_back("-" + preempt.victim.name);
    edit(preempt.victim.name, [&](WorkloadEntry& entry) {
      entry.reservation->leaving = true;
      entry.reservation->preemptor = entries.at(preempt.preemptor.name).uid;
    });
  }
  for (const Wait& wait : last.waits) {
    reasons_[wait.workload.name] = wait.why->reason + ": " + wait.why->message;
  }
  EXPECT_FALSE(engine.hasWork()) << "confirming a decision woke the engine";
  return fmt::to_string(fmt::join(words, " "));
}

std::string World::assigned(const std::string& name) const {
  const std::optional<Reservation>& reservation = entries.at(name).reservation;
  if (!reservation) return "none";
  std::vector<std::string> podSets;
  for (const api::PodSetAssignment& assignment : reservation->admission.podSetAssignments) {
    std::set<std::string> flavors;
    for (const auto& [resource, flavor] : assignment.flavors) flavors.insert(flavor);
    podSets.push_back(fmt::format("{} {}", *assignment.count, fmt::join(flavors, " ")));
  }
  return fmt::to_string(fmt::join(podSets, ", "));
}

std::string World::reserved(const std::string& queue) const {
  std::vector<std::string> words;
  for (const api::FlavorUsage& flavor : engine.clusterQueueStatus(queue).flavorsReservation) {
    for (const api::ResourceUsage& usage : flavor.resources) {
      if (usage.total.sign() == 0) continue;
      words.push_back(fmt::format("{}/{}={}", flavor.name, usage.name, usage.total.text()));
      if (usage.borrowed.sign() != 0) words.back() += "(" + usage.borrowed.text() + ")";
    }
  }
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace muster::engine::test
