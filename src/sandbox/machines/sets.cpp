#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/encoding.h"
#include "sandbox/machines/round.h"

// From replicas to Machines.
namespace muster::sandbox::machines {
namespace {

constexpr const char* kRevision = "machinedeployment.clusters.x-k8s.io/revision";

bool isRunning(const WholeObject* machine) {
  return at(machine->json, "status", "phase") == "Running";
}

bool holdsStock(const WholeObject* machine) {
  return !machine->meta.annotations.contains(marks::kFailure);
}

// Marked ones first, then those with no node, then the newest.
void sortForRemoval(const Api& api, Objects& machines) {
  const auto rank = [&](const WholeObject* machine) {
    const StringMap& annotations = machine->meta.annotations;
    const bool marked = !lookup(annotations, api.key("delete-machine")).empty() ||
                        !lookup(annotations, kOpenShift.key("cluster-api-delete-machine")).empty();
    return std::tuple(!marked, isRunning(machine), -numberOf(*machine));
  };
  std::ranges::sort(machines, {}, rank);
}

std::string failureOf(const Result<Hardware>& hardware, std::int64_t number, std::int64_t inUse) {
  if (!hardware) return "InvalidConfiguration: " + hardware.error().message;
  if (hardware->stock && inUse >= *hardware->stock) {
    return "InsufficientResources: this type of machine is out of stock";
  }
  return listsNumber(hardware->failing, number) ? "CreateError: the machine did not start" : "";
}

void createMachine(Round& round, const Api& api, const WholeObject& set, std::int64_t number,
                   const std::string& failure) {
  const Json& blueprint = at(set.json, "spec", "template");
  const Key key{set.meta.key.ns, fmt::format("{}-{}", set.meta.key.name, number)};
  Json machine;
  ensure(machine, "spec") = members(at(blueprint, "spec"));
  ensure(machine, "spec", "providerID") =
      fmt::format("sandbox:///{}/{}", api.sets.group, key.text());
  Json& labels = ensure(machine, "metadata", "labels") = at(blueprint, "metadata", "labels");
  ensure(labels, api.key(&api == &kOpenShift ? "cluster-api-machineset" : "set-name")) =
      set.meta.key.name;
  ensure(machine, "metadata", "finalizers").emplace_array().emplace_back(marks::kFinalizer);
  ensure(machine, "metadata", "annotations", marks::kNumber) = std::to_string(number);
  if (!failure.empty()) ensure(machine, "metadata", "annotations", marks::kFailure) = failure;
  round.create(api.machines, key, std::move(machine), &api.sets, &set);
}

std::int64_t revisionOf(const WholeObject* object) {
  return std::strtoll(std::string(lookup(object->meta.annotations, kRevision)).c_str(), nullptr,
                      10);
}

void createSet(Round& round, const WholeObject& deployment, const Key& key, std::int64_t revision) {
  const std::string label = kClusterApi.key("deployment-name");
  Json set;
  Json& blueprint = ensure(set, "spec", "template") = at(deployment.json, "spec", "template");
  ensure(blueprint, "metadata", "labels", label) = deployment.meta.key.name;
  ensure(set, "spec", "replicas") = countAt(deployment, "spec", "replicas");
  ensure(set, "metadata", "labels", label) = deployment.meta.key.name;
  ensure(set, "metadata", "annotations", kRevision) = std::to_string(revision);
  round.create(kClusterApi.sets, key, std::move(set), &kDeployments, &deployment);
}

void resize(Round& round, const WholeObject& set, std::int64_t replicas) {
  Json patch;
  ensure(patch, "spec", "replicas") = replicas;
  round.patch(kClusterApi.sets, set, patch);
}

void reportDeployment(Round& round, const WholeObject& deployment, const Objects& sets,
                      const WholeObject& newest) {
  const std::int64_t current = countAt(newest, "status", "replicas");
  JsonObject status{{"observedGeneration", deployment.meta.generation},
                    {"updatedReplicas", current},
                    {"upToDateReplicas", current}};
  for (const char* field : {"replicas", "readyReplicas", "availableReplicas", "machinesMade"}) {
    std::int64_t sum = 0;
    for (const WholeObject* set : sets) sum += countAt(*set, "status", field);
    status[field] = sum;
  }
  Json revision;
  ensure(revision, "metadata", "annotations", kRevision) = std::to_string(revisionOf(&newest));
  round.patch(kDeployments, deployment, revision);
  round.patchStatus(kDeployments, deployment, std::move(status));
}

}  // namespace

void stepDeployment(Round& round, const WholeObject& deployment, const Objects& sets) {
  if (deployment.meta.deletionTimestamp) return;
  const std::string digest = sha1Hex(serialize(at(deployment.json, "spec", "template")));
  const Key key{deployment.meta.key.ns, deployment.meta.key.name + "-" + digest.substr(0, 5)};
  const auto newest = std::ranges::find(sets, key, [](const auto* set) { return set->meta.key; });
  if (newest == sets.end()) {
    const std::int64_t last = sets.empty() ? 0 : revisionOf(std::ranges::max(sets, {}, revisionOf));
    return createSet(round, deployment, key, last + 1);
  }
  const std::int64_t wanted = countAt(deployment, "spec", "replicas");
  resize(round, **newest, wanted);
  std::int64_t lacking = wanted - countAt(**newest, "status", "readyReplicas");
  for (const WholeObject* set : sets) {
    if (set == *newest) continue;
    const auto kept =
        std::max<std::int64_t>(0, std::min(countAt(*set, "spec", "replicas"), lacking));
    resize(round, *set, kept);
    lacking -= kept;
  }
  reportDeployment(round, deployment, sets, **newest);
}

void stepSet(Round& round, const Api& api, const WholeObject& set, const Objects& machines,
             const Result<Hardware>& hardware) {
  if (set.meta.deletionTimestamp) return;
  Objects live;
  std::int64_t made = countAt(set, "status", "machinesMade");
  for (const WholeObject* machine : machines) {
    made = std::max(made, numberOf(*machine));
    if (!machine->meta.deletionTimestamp) live.push_back(machine);
  }
  const std::int64_t wanted = countAt(set, "spec", "replicas");
  const std::int64_t ready = std::ranges::count_if(live, isRunning);
  round.patchStatus(api.sets, set,
                    {{"observedGeneration", set.meta.generation},
                     {"replicas", std::ssize(live)},
                     {"readyReplicas", ready},
                     {"availableReplicas", ready},
                     {"machinesMade", made}});

  std::int64_t inUse = std::ranges::count_if(live, holdsStock);
  for (std::int64_t size = std::ssize(live); size < wanted; ++size) {
    const std::string failure = failureOf(hardware, ++made, inUse);
    if (failure.empty()) ++inUse;
    createMachine(round, api, set, made, failure);
  }
  if (std::ssize(live) <= wanted) return;
  sortForRemoval(api, live);
  live.resize(live.size() - static_cast<std::size_t>(wanted));
  for (const WholeObject* machine : live) round.remove(api.machines, *machine);
}

}  // namespace muster::sandbox::machines
