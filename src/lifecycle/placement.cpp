#include "lifecycle/placement.h"

#include "api/topology_rules.h"
#include "api/well_known.h"
#include "lifecycle/eviction.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {

void obeyRelocation(Draft& draft) {
  // The schema's limit.
  constexpr std::size_t kMostUnhealthyNodes = 8;
  api::WorkloadStatus& status = draft.status();
  if (!isReserved(status) || isEvicted(status)) return;
  status.unhealthyNodes.clear();
  const Relocation* relocation = draft.facts.verdicts.relocation;
  if (relocation == nullptr) return;
  if (relocation->admission) {
    status.admission = relocation->admission;
    if (!relocation->failedNodes.empty()) draft.tell("NodeReplaced", relocation->message);
  } else if (!relocation->failedNodes.empty()) {
    for (const std::string& node : relocation->failedNodes) {
      if (status.unhealthyNodes.size() < kMostUnhealthyNodes)
        status.unhealthyNodes.push_back({node});
    }
    evict(draft, {reasons::kNodeFailures, relocation->message});
  }
}

bool waitsForPlacement(Draft& draft) {
  if (!api::awaitsPlacement(*draft.status().admission)) return false;
  const Relocation* tried = draft.facts.verdicts.relocation;
  if (tried == nullptr) return true;
  const api::Condition* said =
      api::findCondition(draft.status().conditions, api::conditions::kAdmitted);
  if (said == nullptr || said->message != tried->message) {
    draft.tell("SecondPassFailed", tried->message, true);
  }
  draft.set(api::conditions::kAdmitted, false, "PendingDelayedTopologyRequests", tried->message);
  return true;
}

}  // namespace muster::lifecycle
