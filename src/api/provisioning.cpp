#include "api/provisioning.h"

#include "base/names.h"

namespace muster::api {

std::optional<std::size_t> podSetIndexIn(const ProvisioningRequest& request,
                                         std::string_view podSet) {
  const auto merged = splitList(lookup(request.metadata.annotations, provisioning::kMembersMark));
  const std::string wanted = "+" + std::string(podSet) + "+";
  for (std::size_t index = 0; index < merged.size(); ++index) {
    if (("+" + std::string(merged[index]) + "+").find(wanted) != std::string::npos) return index;
  }
  return std::nullopt;
}

Json ownedBy(const Resource& resource, const ObjectMeta& owner) {
  JsonArray references;
  references.emplace_back(JsonObject{{"apiVersion", resource.apiVersion()},
                                     {"kind", resource.kind},
                                     {"name", owner.key.name},
                                     {"uid", owner.uid.text},
                                     {"controller", true}});
  return references;
}

}  // namespace muster::api
