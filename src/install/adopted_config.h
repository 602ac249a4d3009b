#pragma once

#include <string>

#include "install/kueue.h"

// The configurations that a cluster holds: muster's own, and Kueue's.
namespace muster::install {

// On muster's ConfigMap, while it holds a Configuration that came from Kueue's.
inline constexpr const char* kAdoptedFrom = "muster.dev/adopted-from";

// Both give the ConfigMap of the installed muster, or null. The first goes by its label, and so
// also finds a standalone or half-removed one. Any tenant could set that label, so the second goes
// by the webhook configuration, which only administrators write.
Result<Json> installedConfigMap(Installer& installer);
Result<Json> trustedConfigMap(Installer& installer);
Result<api::Config> configIn(const Json& configMap);
// The Helm release that the object belongs to. Its name is empty if there is none.
Key releaseOf(const Json& object);

struct StoredConfig {
  // Names the ConfigMap. Empty if there is none.
  std::string source;
  std::string ns;
  std::string text;
};

// With the feature gates of its command line folded in.
Result<StoredConfig> configOfKueue(Installer& installer, const Kueue& kueue);
// Gives options that have no Configuration the one that was adopted before, or else Kueue's.
Result<Options> withAdoptedConfig(Installer& installer, Options options);

}  // namespace muster::install
