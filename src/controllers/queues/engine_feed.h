#pragma once

#include "controllers/runtime/context.h"

namespace muster::controllers {

// Gives the engine every queue, flavor, check and namespace, now and on each change.
void feedQuotaObjects(Context& context);
// The same, once.
void loadQuotaObjects(Cluster& cluster, engine::Engine& engine);

}  // namespace muster::controllers
