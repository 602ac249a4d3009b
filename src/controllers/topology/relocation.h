#pragma once

#include "controllers/runtime/context.h"
#include "lifecycle/advance.h"

namespace muster::controllers {

// What must change about the stored placement of a Workload that the engine holds: it is made once
// the checks that delayed it are Ready, and mended when a node has failed. Nothing if it can stand.
std::optional<lifecycle::Relocation> relocationOf(const Context& context,
                                                  const api::Workload& workload);

}  // namespace muster::controllers
