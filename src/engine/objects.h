#pragma once

#include "engine/state.h"

// The administrator's objects, and what follows from a change to one.
namespace muster::engine {

// Each adds a record for a name that has none, which invalidates references to the others.
NodeId queueNamed(State& state, const std::string& name);
LocalId localNamed(State& state, const Key& key);
void dropLocalIfUnused(State& state, LocalId id);

// Applies the edits since the last call to the ledger and to each queue's activity.
void catchUp(State& state);

}  // namespace muster::engine
