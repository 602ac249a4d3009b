#include "lifecycle/dispatch.h"

#include "api/multikueue.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {

void takeDispatch(Draft& draft) {
  const Dispatch* dispatch = draft.facts.dispatch;
  api::WorkloadStatus& status = draft.status();
  if (dispatch == nullptr || !isReserved(status) || isEvicted(status) || status.clusterName) return;
  if (!dispatch->winner) {
    if (dispatch->nominated) status.nominatedClusterNames = *dispatch->nominated;
    return;
  }
  status.clusterName = dispatch->winner;
  status.nominatedClusterNames.clear();
  // The worker has placed the pods, on nodes that this cluster does not have.
  for (api::PodSetAssignment& assignment : status.admission->podSetAssignments) {
    if (assignment.delayedTopologyRequest) {
      assignment.delayedTopologyRequest = api::DelayedTopologyRequest::Ready;
    }
  }
}

void endDispatch(Draft& draft) {
  if (draft.facts.dispatch == nullptr) return;
  draft.status().clusterName.reset();
  // An outside dispatcher may nominate before there is a reservation.
  if (draft.facts.workload.status.admission) draft.status().nominatedClusterNames.clear();
}

std::int64_t evictionsOf(const api::WorkloadStatus& status) {
  std::int64_t total = 0;
  for (const api::EvictionCount& each : status.schedulingStats.evictions) total += each.count;
  return total;
}

bool isFromAManager(const api::ObjectMeta& object) {
  return object.labels.contains(api::multikueue::kOriginLabel);
}

}  // namespace muster::lifecycle
