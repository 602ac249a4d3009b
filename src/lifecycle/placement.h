#pragma once

#include "lifecycle/draft.h"

// What becomes of a reservation's place in the topology.
namespace muster::lifecycle {

// Stores a placement that was delayed or has been mended, or evicts if it cannot be mended.
void obeyRelocation(Draft& draft);
// Whether a pod set is yet to be placed. If that has been tried in vain, it says why.
bool waitsForPlacement(Draft& draft);

}  // namespace muster::lifecycle
