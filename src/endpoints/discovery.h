#pragma once

#include <string_view>
#include <vector>

#include "base/json.h"

// What an aggregated API tells the API server and kubectl about itself.
namespace muster::endpoints {

// The preferred version comes first.
Json groupDiscovery(std::string_view group, const std::vector<std::string_view>& versions);
Json versionDiscovery(std::string_view groupVersion, JsonArray resources);

}  // namespace muster::endpoints
