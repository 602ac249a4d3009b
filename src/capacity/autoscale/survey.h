#pragma once

#include "capacity/autoscale/round.h"

namespace muster::capacity::autoscale {

// Fills `round.groups` from the objects of both machine APIs, so that no later stage tells them
// apart. What is wrong with a group or its bounds becomes a notice on the object at fault.
void surveyGroups(Round& round);

}  // namespace muster::capacity::autoscale
