#include "tests/simulation/checker/workloads.h"

#include <algorithm>

#include "api/well_known.h"
#include "tests/simulation/world/world.h"

namespace muster::simulation {
namespace {

// Every simulated Job has one pod set with one container.
const Json& firstOf(const Json& list) {
  return items(list).at(0);
}

}  // namespace

const Json& admissionOf(const Object& workload) {
  return workload.status("admission");
}

bool holdsQuota(const Object& workload) {
  return !admissionOf(workload).is_null() && !hasCondition(workload.json, "Finished") &&
         !workload.deleting();
}

bool clearedToRun(const Object& workload) {
  const JsonArray& checks = items(workload.status("admissionChecks"));
  return holdsQuota(workload) && hasCondition(workload.json, "Admitted") &&
         !hasCondition(workload.json, "Evicted") &&
         std::all_of(checks.begin(), checks.end(),
                     [](const Json& check) { return asText(at(check, "state")) == "Ready"; });
}

std::int64_t podsNeeded(const Object& workload) {
  const Json& reclaimable = itemWith(workload.status("reclaimablePods"), "name", api::kMainPodSet);
  const std::int64_t count = numberIn(at(firstOf(workload.spec("podSets")), "count"));
  return std::max<std::int64_t>(0, count - numberIn(at(reclaimable, "count")));
}

Amounts requestOf(const Object& workload, const std::string& flavor, std::int64_t count) {
  const Json& podSpec = at(firstOf(workload.spec("podSets")), "template", "spec");
  const Json& resources = at(firstOf(at(podSpec, "containers")), "resources");
  Amounts amounts;
  for (const char* source : {"limits", "requests"}) {
    for (const auto& resource : members(at(resources, source))) {
      amounts[Slot(flavor, resource.key())] = millisIn(resource.value()) * count;
    }
  }
  return amounts;
}

std::int64_t admittedCount(const Json& admission) {
  return numberIn(at(firstOf(at(admission, "podSetAssignments")), "count"));
}

// The resources form one group, so they share a flavor.
std::string admittedFlavor(const Json& admission) {
  const JsonObject& flavors = members(at(firstOf(at(admission, "podSetAssignments")), "flavors"));
  return flavors.empty() ? "" : std::string(asText(flavors.begin()->value()));
}

Charge chargeOf(const Object& workload, const Json& admission) {
  const std::int64_t count = std::min(admittedCount(admission), podsNeeded(workload));
  return {std::string(asText(at(admission, "clusterQueue"))),
          requestOf(workload, admittedFlavor(admission), count)};
}

Uid jobUidOf(const Object& workload) {
  return {std::string(lookup(workload.meta.labels, api::labels::kJobUid))};
}

ObjectPtr workloadOf(const ModelServer& server, const Uid& job) {
  for (const ObjectPtr& workload : server.all(api::kWorkloads)) {
    if (jobUidOf(*workload) == job) return workload;
  }
  return nullptr;
}

std::vector<ObjectPtr> livePodsOf(const ModelServer& server, const Uid& job, Time now) {
  std::vector<ObjectPtr> pods = server.all(api::kPods);
  std::erase_if(pods, [&](const ObjectPtr& pod) {
    return lookup(pod->meta.labels, "batch.kubernetes.io/controller-uid") != job.text ||
           isTerminal(*pod) || (pod->deleting() && *pod->meta.deletionTimestamp <= now);
  });
  return pods;
}

}  // namespace muster::simulation
