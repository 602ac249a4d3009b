#pragma once

#include <functional>

#include "install/installer.h"

// Helm's records of another chart's release.
namespace muster::install {

inline constexpr const char* kResourcePolicy = "helm.sh/resource-policy";

using ObjectTest = std::function<bool(const Json& object)>;

// Marks the chosen objects of one revision, given as the Secret that stores it, as to be kept.
Result<> markKept(Json& secret, const ObjectTest& chosen);

// Has `helm uninstall` of the release leave the chosen objects. It goes by the manifests that Helm
// has stored, so an annotation on the object itself would not stop it.
Result<> keepOnUninstall(Installer& installer, const Key& release, const ObjectTest& chosen);

}  // namespace muster::install
