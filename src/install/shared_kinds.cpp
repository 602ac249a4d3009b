#include "install/shared_kinds.h"

#include <algorithm>

#include "api/shared_kinds.h"
#include "install/objects.h"

namespace muster::install {

std::vector<Manifest> sharedKindManifests(const api::Config& config) {
  const bool scales = config.settings.autoscaler.scalesMachines();
  std::vector<Manifest> all;
  for (api::SharedKind& kind : api::sharedKinds()) {
    if (kind.forAutoscaler && !scales) continue;
    all.push_back(makeManifest(api::kCustomResourceDefinitions, {"", kind.crdName()},
                               std::move(kind.definition)));
    all.back().onlyIfMissing = true;
  }
  return all;
}

// muster's label alone proves nothing, since it survives another's apply.
bool isOwnDefinition(const Json& crd) {
  return !at(crd, "metadata", "labels", kInstalledLabel).is_null() &&
         std::ranges::all_of(items(at(crd, "metadata", "managedFields")), [](const Json& entry) {
           return at(entry, "manager") == kInstallManager ||
                  at(entry, "fieldsV1", "f:spec").is_null();
         });
}

Result<bool> isDefinedByOthers(Installer& installer, const std::string& crdName) {
  const auto crd = installer.get(api::kCustomResourceDefinitions, {"", crdName});
  if (!crd) return crd.error();
  return !crd->is_null() && !isOwnDefinition(*crd);
}

}  // namespace muster::install
