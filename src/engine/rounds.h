#pragma once

#include "engine/actions.h"

namespace muster::engine {

// Admits and preempts in one tree until nothing more can be done. In a round each queue has one
// turn, and the best nominee of those that have not had theirs goes next.
// Returns whether anybody made a move.
bool playRounds(State& state, NodeId root, Actions& actions, Time now);

}  // namespace muster::engine
