#pragma once

#include "controllers/runtime/context.h"

namespace muster::controllers {

// Repeats what a Workload's pending admission checks say as events on its job, which is where its
// user looks first.
void relayCheckMessages(Context& context);

}  // namespace muster::controllers
