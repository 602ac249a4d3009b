#pragma once

#include "lifecycle/draft.h"

// The way out of a reservation and back into the queue.
namespace muster::lifecycle {

// Tells the job to stop. The quota stays until release().
void evict(Draft& draft, const Cause& cause, const std::string& underlyingCause = {});
// Evicts for spec.active being false, unless that has been done.
void evictInactive(Draft& draft);
// Evicts under HoldAndDrain, and takes back a reservation that a stopped queue will not admit.
void obeyStopPolicies(Draft& draft);
// Gives an evicted Workload's quota back once its pods are gone.
void release(Draft& draft);
// Ends an admission whose reservation is gone, and adds its time to the sum.
void endAdmission(Draft& draft);
// Lets a Workload queue again once what kept it out is over.
void requeue(Draft& draft);

// Counts up without wrapping.
std::int32_t plusOne(std::optional<std::int32_t> count);

}  // namespace muster::lifecycle
