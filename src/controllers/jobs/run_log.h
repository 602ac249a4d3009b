#pragma once

#include <unordered_set>

#include "lifecycle/state.h"

namespace muster::controllers {

// What the job and Workload controllers know that the stored objects cannot show. It starts empty
// under each leader, which costs a few writes and never safety.
struct RunLog {
  // Workloads whose admission this leader made or has checked against its ledger.
  std::unordered_set<Uid> cleared;
  // Jobs that were seen stopping and have not been started since: no start can still land on them.
  std::unordered_set<Uid> fenced;

  // Whether pods may be started under the Workload.
  bool clears(const api::Workload& workload) const {
    return lifecycle::mayRun(workload) && workload.spec.active &&
           cleared.contains(workload.metadata.uid) && lifecycle::allChecksReady(workload.status);
  }
};

}  // namespace muster::controllers
