#pragma once

#include "engine/state.h"

// Which queues a booking can concern, and when their Workloads must end.
namespace muster::engine {

// Works the arenas out afresh after an edit. Returns the queues that have joined or left one.
std::vector<NodeId> drawArenas(State& state);

// What is left of the limit that the queue enforces on the Workload.
std::optional<Duration> limitLeft(const Queue& queue, const Workload& workload);
// The same in seconds, for a Workload that waits. A limit counts from the moment that the admission
// checks have passed, so in a queue that has any it bounds nothing.
std::int32_t waitingLimit(const Queue& queue, const Workload& workload);
Time endOfRun(Time start, std::int32_t limit);
Time endOfHolding(const Queue& queue, const Workload& workload, const Holding& holding);

inline Ending endingOf(const Workload& workload, const Holding& holding) {
  return {holding.endsBy, holding.reservedAt, workload.place.arrival, workload.place.workload};
}

inline void outdateBookings(State& state, NodeId queue) {
  if (const ArenaId id = state.queues[queue].arena; id != kNone) state.arenas[id].stale = true;
}

// Whether the Workload has a booking, or may get one once the arena's are worked out again.
bool mayBeBooked(const State& state, NodeId queue, WorkloadId id);

}  // namespace muster::engine
