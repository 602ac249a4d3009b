#pragma once

#include <string_view>

#include "base/json.h"

// Paths such as "spec.replicatedJobs[0].template".
namespace muster {

bool isFieldPath(std::string_view path);
// Null where the path leads nowhere or is malformed.
const Json& atPath(const Json& json, std::string_view path);
// For writing. It makes missing objects on the way, but no item of a list: then it returns null.
Json* ensurePath(Json& json, std::string_view path);

}  // namespace muster
