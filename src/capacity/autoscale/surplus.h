#pragma once

#include "capacity/autoscale/round.h"

namespace muster::capacity::autoscale {

// Sets `leaving` on machines that were bought for nothing, and on those that have been unneeded
// for long enough. The board must hold every booking and plan of this step.
void chooseSurplus(Round& round, const Board& board);

}  // namespace muster::capacity::autoscale
