#pragma once

#include "lifecycle/draft.h"

// The clocks that run while a Workload is admitted.
namespace muster::lifecycle {

// Copies the job's readiness into the PodsReady condition.
void notePodsReady(Draft& draft);
// Evicts, with a back-off, a Workload whose pods are not ready in time.
void enforcePodsReady(Draft& draft);
// Marks for deactivation a Workload that has used up its run time.
void enforceRunTime(Draft& draft);

}  // namespace muster::lifecycle
