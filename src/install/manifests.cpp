#include "install/manifests.h"

#include <fmt/core.h>

#include <charconv>

#include "api/insight.h"
#include "api/kinds.h"
#include "api/metrics_groups.h"
#include "api/well_known.h"
#include "base/names.h"
#include "base/yaml.h"
#include "install/objects.h"
#include "install/shared_kinds.h"
#include "install/webhook_configuration.h"

namespace muster::install {
namespace {

Manifest crdManifest(const api::Kind& kind, const Options& options) {
  Json crd = api::customResourceDefinition(kind);
  Json& conversion = ensure(crd, "spec", "conversion");
  ensure(conversion, "strategy") = kind.needsConversion ? "Webhook" : "None";
  if (kind.needsConversion) {
    ensure(conversion, "webhook", "conversionReviewVersions") = textList({"v1"});
    Json& service = ensure(conversion, "webhook", "clientConfig", "service");
    service = serviceReference(options);
    ensure(service, "path") = api::kConversionPath;
  }
  return makeManifest(api::kCustomResourceDefinitions, {"", kind.crdName()}, std::move(crd));
}

struct AggregatedApi {
  std::string group;
  std::string version;

  std::string name() const { return version + "." + group; }
};

// The APIs that the API server forwards to muster. One that is registered and not served would
// break discovery and hold up the deletion of namespaces.
std::vector<AggregatedApi> aggregatedApis(const api::Config& config) {
  std::vector<AggregatedApi> served;
  for (const api::MetricsGroup group : api::servedGroups(config.settings.metricsApi)) {
    for (const std::string& version : api::versionsOf(group))
      served.push_back({api::nameOf(group), version});
  }
  if (config.settings.metricsApi.standalone) return served;
  if (config.gate("VisibilityOnDemand")) {
    for (const char* version : api::visibility::kVersions) {
      served.push_back({api::visibility::kGroup, version});
    }
  }
  served.push_back({api::insight::kGroup, api::insight::kVersion});
  return served;
}

Manifest apiServiceManifest(const AggregatedApi& served, const Options& options) {
  const JsonObject spec{{"group", served.group},
                        {"version", served.version},
                        {"service", serviceReference(options)},
                        {"groupPriorityMinimum", 100},
                        {"versionPriority", 100}};
  return makeManifest(kApiServices, {"", served.name()}, JsonObject{{"spec", spec}});
}

// Without muster's label: it may hold other things, so it is never removed.
Manifest namespaceManifest(const std::string& name) {
  Manifest manifest = makeManifest(api::kNamespaces, {"", name});
  ensure(manifest.object, "metadata").get_object().erase("labels");
  return manifest;
}

// Above -10, below which Cluster Autoscaler buys nothing for a pod, and below the default of 0.
Manifest placeholderPriorityClass() {
  return makeManifest(api::kPriorityClasses, {"", api::PlaceholderSettings::kOwnPriorityClass},
                      JsonObject{{"value", -5}, {"preemptionPolicy", "Never"}});
}

}  // namespace

Result<Address> parseAdvertisedAddress(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  Address address{.host = std::string(text.substr(0, colon))};
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (error != std::errc() || end != port.end() || address.port == 0 ||
      !isDnsSubdomain(address.host)) {
    return Error{fmt::format(
        "\"{}\" is not HOST:PORT with a lower-case DNS name or an IPv4 address, and a port from 1 "
        "to 65535, such as localhost:9443",
        text)};
  }
  return address;
}

std::vector<Manifest> manifests(const Options& options) {
  const api::Config& config = options.config;
  std::vector<Manifest> all = {namespaceManifest(config.ns)};
  if (config.leaderElection.resourceNamespace != config.ns) {
    all.push_back(namespaceManifest(config.leaderElection.resourceNamespace));
  }
  if (config.internalCertManagement.enable) all.push_back(emptySecret(config));
  const bool queues = !config.settings.metricsApi.standalone;
  if (queues) {
    for (const api::Kind& kind : api::kinds()) all.push_back(crdManifest(kind, options));
    for (Manifest& manifest : sharedKindManifests(config)) all.push_back(std::move(manifest));
    if (config.settings.autoscaler.placeholders.enabled) all.push_back(placeholderPriorityClass());
  }
  for (Manifest& manifest : accessManifests(config)) all.push_back(std::move(manifest));
  if (queues) all.push_back(webhookConfiguration(options));
  for (const AggregatedApi& served : aggregatedApis(config)) {
    all.push_back(apiServiceManifest(served, options));
  }
  for (Manifest& manifest : serverManifests(options)) all.push_back(std::move(manifest));
  return all;
}

std::string renderManifests(const Options& options) {
  std::string text;
  for (const Manifest& manifest : manifests(options)) {
    text += "---\n";
    if (manifest.onlyIfMissing) text += "# Leave this one out if the cluster already has it.\n";
    text += toYaml(manifest.object);
  }
  return text;
}

std::vector<TrustHolder> trustHolders(const api::Config& config) {
  std::vector<TrustHolder> holders = {{kWebhookConfigurations, kName}};
  for (const api::Kind& kind : api::kinds()) {
    if (kind.needsConversion) holders.push_back({api::kCustomResourceDefinitions, kind.crdName()});
  }
  if (config.settings.metricsApi.standalone) holders.clear();
  for (const AggregatedApi& served : aggregatedApis(config)) {
    holders.push_back({kApiServices, served.name()});
  }
  return holders;
}

}  // namespace muster::install
