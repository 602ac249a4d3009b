#pragma once

#include "engine/state.h"

// Waiting reasons. One is worked out when a Workload starts to wait or its queues are edited, and
// then stands while jobs come and go, so that a finish causes no writes.
namespace muster::engine {

// Adds a Wait unless the Workload has already been told just that.
void tell(State& state, WorkloadId id, const std::shared_ptr<const WaitingReason>& why,
          Decisions& decisions);
// For a Workload that is in a bucket or has a claim.
void explain(State& state, WorkloadId id, Decisions& decisions);

}  // namespace muster::engine
