#pragma once

#include "engine/state.h"

// Bookings follow from the state and the time alone, so a restart finds the same ones.
namespace muster::engine {

// Works out the bookings of the queue's arena, if it is in one and they are stale. Returns whether
// it did. Nothing may be withheld from or tried out on the promised book or the nodes.
bool renewBookings(State& state, NodeId queue);

// These two are for any Workload, and their answers hold until the state next changes.
const Booked* bookingOf(State& state, WorkloadId id);
// Null unless there is room for it now, and a booking keeps it from that.
const Booked* bookingInTheWay(State& state, WorkloadId id);

// Publishes the arena's bookings, and has those whom they newly concern explained again.
void announceBookings(State& state, Arena& arena);

}  // namespace muster::engine
