#include "survey/discovery.h"

#include <fmt/core.h>

#include "base/json.h"
#include "kube/status.h"
#include "net/http.h"

namespace muster::survey {
namespace {

std::pair<std::string, std::string> groupAndVersionOf(const std::string& apiVersion) {
  const std::size_t slash = apiVersion.find('/');
  if (slash == std::string::npos) return {"", apiVersion};
  return {apiVersion.substr(0, slash), apiVersion.substr(slash + 1)};
}

}  // namespace

std::string discoveryPath(const std::string& apiVersion) {
  const auto [group, version] = groupAndVersionOf(apiVersion);
  if (group.empty()) return "/api/v1";
  return fmt::format("/apis/{}/{}", net::percentEncode(group), net::percentEncode(version));
}

Result<api::Resource> resourceIn(const kube::Reply& reply, const std::string& apiVersion,
                                 const std::string& kind) {
  if (!reply.ok() && reply.code != 404) {
    return Error{fmt::format("cannot look up {}: {}", apiVersion, kube::describe(reply))};
  }
  const auto [group, version] = groupAndVersionOf(apiVersion);
  const auto served = parseJson(reply.body);
  for (const Json& entry : served ? items(at(*served, "resources")) : JsonArray()) {
    const std::string plural(asText(at(entry, "name")));
    if (asText(at(entry, "kind")) != kind || plural.find('/') != std::string::npos) continue;
    return api::Resource{group, version, kind, plural, isTrue(at(entry, "namespaced"))};
  }
  return Error{fmt::format("the cluster does not serve {} in {}", kind, apiVersion)};
}

}  // namespace muster::survey
