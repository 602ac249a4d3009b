#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/config.h"
#include "api/own_account.h"
#include "api/resource.h"
#include "base/json.h"
#include "base/result.h"

namespace muster::install {

using api::kServiceAccount;

// In the ConfigMap, beside the configuration.
inline constexpr const char* kRulesFile = "rules.yaml";

struct Address {
  std::string host;
  std::uint16_t port = 0;
};

// HOST:PORT, where the host is a DNS name or an IPv4 address.
Result<Address> parseAdvertisedAddress(std::string_view text);

// Helm applies the manifests itself, and has muster do only what goes before or after.
enum class HelmHook { None, Before, After };

inline constexpr const char* kDefaultImage = "muster:latest";

struct Options {
  api::Config config = api::defaultConfig();
  // The file that `config` came from, if any. It goes into the ConfigMap.
  std::string configText;
  // Where the API server reaches a muster outside the cluster. With it there is no Deployment.
  std::optional<Address> advertise;
  // If empty, the installed one stays, or else it is kDefaultImage.
  std::string image;
  // The metrics APIs' rules, which `configText` then names as kRulesFile.
  std::optional<std::string> rulesText;
  // Takes the metrics APIs from another server, such as metrics-server or KEDA.
  bool replaceApiServices = false;
  // Whatever would put Kueue back has been stopped.
  bool managerStopped = false;
  HelmHook helmHook = HelmHook::None;
  // Kueue's ConfigMap, if the Configuration came from it.
  std::string adoptedFrom;
};

struct Manifest {
  api::Resource resource;
  Json object;
  // Someone else's object of that name stays as it is.
  bool onlyIfMissing = false;
};

// In the order in which they are applied. They hold no keys; a running muster makes any that lack.
std::vector<Manifest> manifests(const Options& options);
// The same as YAML documents, for --dry-run.
std::string renderManifests(const Options& options);

}  // namespace muster::install
