#pragma once

#include "capacity/autoscale/round.h"

namespace muster::capacity::autoscale {

// The snapshot's inventory with the policy, the groups and the leaving nodes. Groups that are a
// last resort count as backed off unless `desperate`.
Inventory takeStock(Round& round, bool desperate);

// Under `enforceNodeGroupMinSize`, as far as the cluster's limits allow.
void raiseToMinimums(Round& round);

}  // namespace muster::capacity::autoscale
