#pragma once

#include "controllers/runtime/object_writer.h"
#include "lifecycle/advance.h"

namespace muster::controllers {

// The forced apply that writes a step's status, without the fields that belong to other
// controllers. With no job, PodsReady and the reclaimable pods are the creator's.
Intent applyStatusIntent(lifecycle::Step step, const lifecycle::Facts& facts);
// The same as a merge patch, which also removes what another field manager owns.
Intent patchStatusIntent(lifecycle::Step step, const api::WorkloadStatus& stored);
// Removes the stored checks that `next` lacks, if there are any. An apply cannot: an entry that its
// controller has applied would stay without its required fields, and the server would refuse that.
std::optional<Intent> dropChecksIntent(const api::WorkloadStatus& stored,
                                       const api::WorkloadStatus& next);

}  // namespace muster::controllers
