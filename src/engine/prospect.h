#pragma once

#include "engine/state.h"

namespace muster::engine {

// Works it out again if the queue's line or usage has changed.
void renewProspect(State& state, NodeId queue);

inline const Prospect& prospectOf(State& state, NodeId queue) {
  if (!state.prospects[queue].known) renewProspect(state, queue);
  return state.prospects[queue];
}

}  // namespace muster::engine
