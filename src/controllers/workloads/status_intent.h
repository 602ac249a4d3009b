#pragma once

#include "controllers/runtime/object_writer.h"
#include "lifecycle/advance.h"

namespace muster::controllers {

// The forced apply that writes a step's status, without the fields that belong to other
// controllers. With no job, PodsReady and the reclaimable pods are the creator's.
Intent applyStatusIntent(lifecycle::Step step, bool hasJob);
// The same as a merge patch, which also removes what another field manager owns.
Intent patchStatusIntent(lifecycle::Step step, const api::WorkloadStatus& stored);

}  // namespace muster::controllers
