#pragma once

#include "capacity/autoscale/round.h"

namespace muster::capacity::autoscale {

// Gives booked nodes their steering labels and the shield, takes those off other nodes, and makes
// one write of that and of `round.nodeChanges`.
void writeNodes(Round& round);

}  // namespace muster::capacity::autoscale
