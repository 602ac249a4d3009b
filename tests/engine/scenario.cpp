#include "tests/engine/scenario.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

std::optional<Quantity> limitFrom(long limit) {
  return limit == kNoLimit ? std::nullopt : std::optional(Quantity::whole(limit));
}

std::vector<api::ResourceGroup> groupsOf(const ModelNode& node) {
  const auto quota = [&](int pair) {
    return api::ResourceQuota{kResourceOf[pair], Quantity::whole(node.nominal[pair]),
                              limitFrom(node.borrowingLimit[pair]),
                              limitFrom(node.lendingLimit[pair])};
  };
  return {{{"cpu", "gpu"}, {{"f0", {quota(0), quota(1)}}, {"f1", {quota(2), quota(3)}}}},
          {{"licence"}, {{"x", {quota(kLicence)}}}}};
}

PodSetDemand demandFrom(const ModelPodSet& podSet, std::size_t index) {
  PodSetDemand demand{
      .name = std::to_string(index), .count = podSet.count, .minCount = podSet.minCount};
  const auto [cpu, gpu, licence] = podSet.perPod;
  demand.perPod = {{"cpu", Quantity::whole(cpu)}, {"gpu", Quantity::whole(gpu)}};
  if (licence > 0) demand.perPod["licence"] = Quantity::whole(licence);
  if (podSet.onlyFlavor) {
    demand.shape = std::make_shared<const api::PodShape>(
        api::PodShape{.nodeSelector = {{"pool", "f" + std::to_string(*podSet.onlyFlavor)}}});
  }
  return demand;
}

void tellFlavors(Engine& target) {
  target.setFlavor({{.key = {"", "x"}}});
  for (const char* name : {"f0", "f1"}) target.setFlavor({{.key = {"", name}}, {{{"pool", name}}}});
}

}  // namespace

int jobNumber(const Key& key) {
  return std::stoi(key.name);
}

ModelPlacement placementOf(const api::Admission& admission) {
  ModelPlacement placement;
  for (const api::PodSetAssignment& assignment : admission.podSetAssignments) {
    placement.counts.push_back(*assignment.count);
    placement.flavors.push_back(assignment.flavors.at("cpu") == "f0" ? 0 : 1);
    for (int pair = 0; pair < kPairs; ++pair) {
      if (lookup(assignment.flavors, kResourceOf[pair]) != kFlavorOf[pair]) continue;
      placement.usage[pair] += assignment.resourceUsage.at(kResourceOf[pair]).wholeValue();
    }
  }
  return placement;
}

Scenario::Scenario(std::uint64_t seed) : engine(api::Config{}), random_(seed) {
  using enum api::PreemptionStrategy;
  model.strategies = oneOf<std::vector<api::PreemptionStrategy>>(
      {{},
       {},
       {},
       {LessThanOrEqualToFinalShare},
       {LessThanInitialShare},
       {LessThanOrEqualToFinalShare, LessThanInitialShare}});
  engine = Engine(config());
  tellFlavors(engine);
  simple_ = oneIn(2);
  cohorts_ = 1 + upTo(3);
  const int nodes = cohorts_ + 2 + upTo(4);
  for (int i = 0; i < nodes; ++i) {
    ModelNode& node = model.nodes.emplace_back(
        ModelNode{.name = "n" + std::to_string(i), .isQueue = i >= cohorts_});
    if (i > 0 && !oneIn(12)) node.parent = upTo(std::min(i, cohorts_));
    drawQuota(i);
    drawPolicies(node);
    tellNode(engine, i);
  }
}

api::Config Scenario::config() const {
  api::Config config = api::defaultConfig();
  if (!model.strategies.empty()) config.fairSharing = {model.strategies};
  return config;
}

void Scenario::drawQuota(int index) {
  ModelNode& node = model.nodes[index];
  node.weight = oneOf({"1", "1", "1", "2", "500m", "0", "1e15", "1e-8"});
  for (int pair = 0; pair < kPairs; ++pair) {
    const bool none = (simple_ && pair > 0) || oneIn(node.isQueue ? 4 : 2);
    const int nominal = none ? 0 : upTo(simple_ ? 9 : 6);
    node.nominal[pair] = nominal;
    node.borrowingLimit[pair] = node.parent >= 0 && oneIn(6) ? upTo(5) : kNoLimit;
    node.lendingLimit[pair] =
        node.parent >= 0 && oneIn(6) ? upTo(nominal + (node.isQueue ? 1 : 4)) : kNoLimit;
  }
}

void Scenario::drawPolicies(ModelNode& node) {
  using enum api::PreemptionPolicy;
  using enum api::FungibilityPolicy;
  node.strict = oneIn(5);
  node.preemption = {
      .reclaimWithinCohort = oneOf({Never, LowerPriority, Any, Any}),
      .withinClusterQueue = oneOf({Never, LowerPriority, LowerOrNewerEqualPriority})};
  if (node.preemption.reclaimWithinCohort != Never && oneIn(2)) {
    node.preemption.borrowWithinCohort = {LowerPriority, oneOf<std::optional<int>>({{}, 1})};
  }
  node.fungibility = oneOf<api::FlavorFungibility>(
      {{},
       {MayStopSearch, MayStopSearch},
       {TryNextFlavor, MayStopSearch},
       {TryNextFlavor, TryNextFlavor},
       {TryNextFlavor, TryNextFlavor, api::FungibilityPreference::PreemptionOverBorrowing}});
}

void Scenario::tellNode(Engine& target, int index) const {
  const ModelNode& node = model.nodes[index];
  const api::ObjectMeta metadata{.key = {"", node.name}};
  const std::string parent = node.parent < 0 ? "" : model.nodes[node.parent].name;
  const api::FairSharing sharing{*Quantity::parse(node.weight)};
  if (!node.isQueue) return target.setCohort({metadata, {parent, groupsOf(node), sharing}});
  api::ClusterQueueSpec spec{.resourceGroups = groupsOf(node),
                             .cohortName = parent,
                             .namespaceSelector = LabelSelector{},
                             .flavorFungibility = node.fungibility,
                             .preemption = node.preemption,
                             .fairSharing = sharing};
  if (node.strict) strict(spec);
  target.setClusterQueue({metadata, spec});
  target.setLocalQueue({{.key = {"ns", node.name}}, {node.name}});
}

std::optional<int> Scenario::anyJobIn(std::initializer_list<Phase> phases) {
  std::vector<int> jobs;
  for (int i = 0; i < std::ssize(model.jobs); ++i) {
    if (std::ranges::count(phases, model.jobs[i].phase) > 0) jobs.push_back(i);
  }
  if (jobs.empty()) return std::nullopt;
  return jobs[upTo(static_cast<int>(jobs.size()))];
}

void Scenario::submit() {
  ModelJob job{.queue = cohorts_ + upTo(static_cast<int>(model.nodes.size()) - cohorts_),
               .priority = upTo(4)};
  for (int sets = oneIn(6) ? 2 : 1; sets > 0; --sets) {
    ModelPodSet podSet{.count = oneOf({1, 1, 1, 2, 3, 5}), .perPod = {1 + upTo(2)}};
    if (job.podSets.empty() && oneIn(6)) podSet.minCount = 1 + upTo(podSet.count);
    if (!simple_) podSet.perPod = {1 + upTo(2), upTo(2), oneIn(6) ? 1 : 0};
    if (!simple_ && oneIn(4)) podSet.onlyFlavor = upTo(2);
    job.podSets.push_back(podSet);
  }
  // A twin shares its bucket.
  const std::optional<int> twin =
      oneIn(4) ? anyJobIn({Phase::Waiting, Phase::Running}) : std::nullopt;
  if (twin) job = {model.jobs[*twin].queue, model.jobs[*twin].priority, model.jobs[*twin].podSets};
  const std::string name = fmt::format("{:03}", model.jobs.size());
  WorkloadEntry entry{.key = {"ns", name},
                      .uid = {name},
                      .localQueue = model.nodes[job.queue].name,
                      .priority = job.priority,
                      .queuedAt = kStart + std::chrono::seconds(model.jobs.size())};
  for (const ModelPodSet& podSet : job.podSets) {
    entry.demand.podSets.push_back(demandFrom(podSet, entry.demand.podSets.size()));
  }
  model.jobs.push_back(job);
  engine.setWorkload(entries_.emplace_back(entry));
}

// An edit ends its queue's claims, and what the jobs in the trees it touches remember.
void Scenario::editNode() {
  const int index = upTo(static_cast<int>(model.nodes.size()));
  ModelNode& node = model.nodes[index];
  const ModelNode old = node;
  const int oldRoot = model.rootOf(index);
  if (index > 0 && oneIn(2)) node.parent = upTo(std::min(index, cohorts_) + 1) - 1;
  do {
    drawQuota(index);
  } while (node.nominal == old.nominal);
  drawPolicies(node);
  for (ModelJob& job : model.jobs) {
    if (job.queue == index && job.phase == Phase::Claiming) job.phase = Phase::Waiting;
    const int root = model.rootOf(job.queue);
    if (root == oldRoot || root == model.rootOf(index)) job.evicted.clear();
  }
  if (node.isQueue && oneIn(3)) {
    engine.removeClusterQueue(node.name);
    engine.clusterQueueStatus(node.name);
  }
  tellNode(engine, index);
}

bool Scenario::releaseOne() {
  const std::optional<int> id = anyJobIn({Phase::Leaving});
  if (!id) return false;
  ModelJob& job = model.jobs[*id];
  job.phase = Phase::Waiting;
  if (!std::exchange(job.preemptor, std::nullopt)) job.evicted.clear();
  entries_[*id].reservation.reset();
  engine.setWorkload(entries_[*id]);
  return true;
}

void Scenario::disturb() {
  const int dice = upTo(20);
  if (dice < 11) return submit();
  if (dice == 11) return editNode();
  if (dice < 16 && releaseOne()) return;
  const std::optional<int> id =
      anyJobIn({Phase::Waiting, Phase::Claiming, Phase::Running, Phase::Leaving});
  if (!id) return submit();
  ModelJob& job = model.jobs[*id];
  std::optional<Reservation>& reservation = entries_[*id].reservation;
  job.preemptor.reset();
  if (!reservation || oneIn(2)) {
    job.phase = Phase::Gone;
    return engine.removeWorkload(entries_[*id].key);
  }
  reservation->leaving = !reservation->leaving;
  reservation->preemptor = {};
  job.phase = reservation->leaving ? Phase::Leaving : Phase::Running;
  engine.setWorkload(entries_[*id]);
}

Decisions Scenario::schedule() {
  const Time now = kStart + std::chrono::hours(++pass_);
  if (!engine.hasWork()) return {};
  Decisions decisions = engine.schedule(now);
  for (const Admit& admit : decisions.admissions) {
    WorkloadEntry& entry = entries_[jobNumber(admit.workload)];
    entry.reservation = {.admission = admit.admission, .reservedAt = now, .admittedAt = now};
    engine.setWorkload(entry);
  }
  for (const Preempt& preempt : decisions.preemptions) {
    WorkloadEntry& entry = entries_[jobNumber(preempt.victim)];
    entry.reservation->leaving = true;
    entry.reservation->preemptor = {preempt.preemptor.name};
    engine.setWorkload(entry);
  }
  return decisions;
}

void Scenario::follow(const Decisions& decisions) {
  for (const Admit& admit : decisions.admissions) {
    ModelJob& job = model.jobs[jobNumber(admit.workload)];
    job.phase = Phase::Running;
    job.placement = placementOf(admit.admission);
  }
  for (const Preempt& preempt : decisions.preemptions) {
    model.jobs[jobNumber(preempt.victim)].phase = Phase::Leaving;
  }
}

Engine Scenario::freshStart() const {
  Engine fresh(config());
  for (auto i = std::ssize(entries_) - 1; i >= 0; --i) {
    if (model.jobs[i].phase != Phase::Gone) fresh.setWorkload(entries_[i]);
  }
  for (int i = static_cast<int>(model.nodes.size()) - 1; i >= 0; --i) tellNode(fresh, i);
  tellFlavors(fresh);
  return fresh;
}

}  // namespace muster::engine::test
