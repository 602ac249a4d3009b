#pragma once

#include <string>

#include "install/kueue.h"

// The configurations that a cluster holds: muster's own, and Kueue's.
namespace muster::install {

// On muster's ConfigMap, while it holds a Configuration that came from Kueue's.
inline constexpr const char* kAdoptedFrom = "muster.dev/adopted-from";

// The ConfigMap of the installed muster, or null.
Result<Json> installedConfigMap(Installer& installer);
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
