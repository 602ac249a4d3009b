#include "controllers/workloads/vetting.h"

#include <algorithm>

#include "controllers/workloads/demand.h"
#include "jobs/slices.h"
#include "lifecycle/counts.h"
#include "lifecycle/state.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

// Empty if there is none.
std::string objectionToStart(Context& context, const RunLog& runs, const api::Workload& workload) {
  const api::Admission& admission = *workload.status.admission;
  // Nothing would ever admit it.
  if (!lifecycle::isAdmitted(workload.status) &&
      !context.cluster.clusterQueues.find({"", admission.clusterQueue})) {
    return "ClusterQueue " + admission.clusterQueue + " no longer exists";
  }
  // Without the flavor's node labels, the pods would run on any nodes.
  for (const api::PodSetAssignment& assignment : admission.podSetAssignments) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      if (!context.cluster.flavors.find({"", flavor})) {
        return "ResourceFlavor " + flavor + " no longer exists";
      }
    }
  }
  // A Lease does not fence, so an admission that a former leader sent can land after the quota has
  // gone to another.
  if (runs.cleared.contains(workload.metadata.uid)) return "";
  context.engine.removeWorkload(workload.metadata.key);
  if (context.engine.wouldOvercommit(admission)) {
    return "An admission that this leader did not make passes the queue's quota";
  }
  if (context.cluster.knowsNodes() &&
      context.engine.wouldOverfill(
          workload.metadata.key, demandIn(context.cluster, context.config, workload), admission)) {
    return "An admission that this leader did not make places pods on nodes that have no room";
  }
  return "";
}

}  // namespace

void vetAdmission(Context& context, RunLog& runs, const api::Workload& workload, Claim& claim,
                  const Surroundings& around) {
  const api::WorkloadStatus& status = workload.status;
  if (!lifecycle::isReserved(status) || lifecycle::isEvicted(status) ||
      lifecycle::isFinished(status) || workload.metadata.deletionTimestamp) {
    runs.cleared.erase(claim.uid);
    claim.withdraw = {};
    return;
  }
  if (!claim.withdraw.empty() || around.owner == Surroundings::Owner::Unseen) return;
  if (around.isUnstarted() && !context.mirrors)
    claim.withdraw = objectionToStart(context, runs, workload);
  if (claim.withdraw.empty()) {
    runs.cleared.insert(claim.uid);
  } else {
    runs.cleared.erase(claim.uid);
    log::warning("withdrawing the admission of Workload {}: {}", workload.metadata.key.text(),
                 claim.withdraw);
  }
}

std::optional<api::Workload> vetRestartedPods(Context& context, const api::Workload& workload,
                                              Claim& claim, const Surroundings& around) {
  const api::WorkloadStatus& status = workload.status;
  if (!around.facts || !around.facts->restarts || around.facts->ending ||
      !lifecycle::isReserved(status) || lifecycle::isEvicted(status) ||
      lifecycle::isFinished(status) || workload.metadata.deletionTimestamp ||
      !context.config.gate("ReclaimablePods")) {
    return std::nullopt;
  }
  const std::vector<api::ReclaimablePod>& spare = around.facts->reclaimablePods;
  if (std::ranges::none_of(status.reclaimablePods, [&](const api::ReclaimablePod& stored) {
        return lifecycle::reclaimableIn(spare, stored.name) < stored.count;
      })) {
    return std::nullopt;
  }
  api::Workload regrown = workload;
  regrown.status.reclaimablePods = spare;
  // A slice counts fewer spare pods once it has shrunk, and needs no more than before.
  if (!claim.withdraw.empty() || jobs::isSlice(workload)) return regrown;
  api::Admission needed = *status.admission;
  bool fits = true;
  for (api::PodSetAssignment& assignment : needed.podSetAssignments) {
    const auto podSet =
        std::ranges::find(workload.spec.podSets, assignment.name, &api::PodSet::name);
    if (podSet == workload.spec.podSets.end()) continue;
    const std::int32_t pods = podSet->count - lifecycle::reclaimableIn(spare, podSet->name);
    fits = fits && pods <= assignment.count.value_or(podSet->count);
    lifecycle::resize(assignment, podSet->count, pods);
  }
  context.engine.removeWorkload(workload.metadata.key);
  if (!fits || context.engine.wouldOvercommit(needed)) {
    claim.withdraw =
        "The job has restarted pods whose quota it had given back, and they do not fit";
  }
  return regrown;
}

}  // namespace muster::controllers
