#pragma once

#include <cstdint>

#include "lifecycle/draft.h"

// What a Workload stores of its way to another cluster.
namespace muster::lifecycle {

// Stores the nominations, or the winner in the write that makes the check Ready.
void takeDispatch(Draft& draft);
// Forgets both, once the quota is given back.
void endDispatch(Draft& draft);

std::int64_t evictionsOf(const api::WorkloadStatus& status);
// Whether a manager has put it here, and will take it away.
bool isFromAManager(const api::ObjectMeta& object);

}  // namespace muster::lifecycle
