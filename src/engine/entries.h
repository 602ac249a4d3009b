#pragma once

#include "engine/state.h"

// Both are for a Workload that holds quota, and wake those whom the change concerns.
namespace muster::engine {

void updateHolding(State& state, WorkloadId id, Holding next);
// It gives its quota back and waits again.
void sendBack(State& state, WorkloadId id);

}  // namespace muster::engine
