#pragma once

#include <string_view>

#include "api/resource.h"
#include "base/json.h"

// The field by which a job tells its own controller to leave it alone.
namespace muster::multikueue {

// Empty for a kind that has none.
std::string_view managedByPath(const api::Resource& kind);
bool isDelegated(const api::Resource& kind, const Json& job);
// Leaves a new job of a built-in kind to MultiKueue, unless it names a third controller.
void delegate(const api::Resource& kind, Json& job);
// Gives the job back to its kind's own controller.
void undelegate(const api::Resource& kind, Json& job);

}  // namespace muster::multikueue
