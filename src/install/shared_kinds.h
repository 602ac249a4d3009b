#pragma once

#include "install/installer.h"

// The CRDs that muster adds only where the cluster lacks them.
namespace muster::install {

std::vector<Manifest> sharedKindManifests(const api::Config& config);

// Whether muster made this CRD and nobody has changed its spec since.
bool isOwnDefinition(const Json& crd);
// Whether the cluster has someone else's CRD by that name.
Result<bool> isDefinedByOthers(Installer& installer, const std::string& crdName);

}  // namespace muster::install
