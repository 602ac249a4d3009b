#include "endpoints/discovery.h"

#include <fmt/core.h>

namespace muster::endpoints {

Json groupDiscovery(std::string_view group, const std::vector<std::string_view>& versions) {
  JsonArray listed;
  for (const std::string_view version : versions) {
    listed.push_back(
        JsonObject{{"groupVersion", fmt::format("{}/{}", group, version)}, {"version", version}});
  }
  return JsonObject{{"kind", "APIGroup"},
                    {"apiVersion", "v1"},
                    {"name", group},
                    {"versions", listed},
                    {"preferredVersion", listed.front()}};
}

Json versionDiscovery(std::string_view groupVersion, JsonArray resources) {
  return JsonObject{{"kind", "APIResourceList"},
                    {"apiVersion", "v1"},
                    {"groupVersion", groupVersion},
                    {"resources", std::move(resources)}};
}

}  // namespace muster::endpoints
