#pragma once

#include <unordered_set>

#include "base/key.h"

namespace muster::controllers {

// What the job and Workload controllers know that the stored objects cannot show. It starts empty
// under each leader, which costs a few writes and never safety.
struct RunLog {
  // Workloads whose admission this leader made or has checked against its ledger.
  std::unordered_set<Uid> cleared;
  // Jobs that were seen stopping and have not been started since: no start can still land on them.
  std::unordered_set<Uid> fenced;
};

}  // namespace muster::controllers
