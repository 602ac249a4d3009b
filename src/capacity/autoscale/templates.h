#pragma once

#include "capacity/autoscale/round.h"

namespace muster::capacity::autoscale {

// Finds which members of each managed group have started, and what its next node will look like.
void learnTemplates(Round& round);

}  // namespace muster::capacity::autoscale
