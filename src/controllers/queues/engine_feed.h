#pragma once

#include "controllers/runtime/context.h"

namespace muster::controllers {

// Gives the engine every queue, flavor, check and namespace, now and on each change.
void feedQuotaObjects(Context& context);

}  // namespace muster::controllers
