#pragma once

#include "engine/state.h"

// Admission fair sharing: each LocalQueue's past usage, which fades with time.
namespace muster::engine {

// Takes the stored status if it is newer than what the engine knows.
void restoreHistory(State& state, LocalId id, const api::LocalQueueStatus& status);
// Samples the LocalQueues whose interval has passed.
void sampleHistory(State& state, Time now);
// Turns an admitted Workload's pending penalty into consumption.
void settlePenalty(State& state, LocalId id, const Usage& usage);
void rescore(State& state, LocalId id);
api::AdmissionFairSharingStatus historyStatus(const History& history);

}  // namespace muster::engine
