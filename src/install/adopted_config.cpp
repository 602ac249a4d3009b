#include "install/adopted_config.h"

#include <fmt/format.h>

#include "base/names.h"
#include "base/scan.h"
#include "base/yaml.h"
#include "install/objects.h"
#include "jobs/naming.h"

namespace muster::install {
namespace {

constexpr const char* kKueueConfigFile = "controller_manager_config.yaml";
// Where the chart keeps Kueue's Configuration.
constexpr const char* kAdoptedFile = "adopted.yaml";

// Null if the text has none.
Json configurationIn(std::string_view text) {
  const auto documents = parseYaml(text);
  if (!documents) return {};
  for (const YamlDocument& document : *documents) {
    if (at(document.value, "kind") == "Configuration") return document.value;
  }
  return {};
}

void foldGatesOf(const Json& pod, Json& configuration) {
  for (const Json& container : items(at(pod, "containers"))) {
    for (const Json& argument : items(at(container, "args"))) {
      std::string_view gates = asText(argument);
      if (!takePrefix(gates, "--feature-gates=")) continue;
      for (const std::string_view gate : splitList(gates)) {
        const std::size_t equals = gate.find('=');
        if (const auto on = jobs::parseFlag(gate.substr(equals + 1))) {
          ensure(configuration, "featureGates", gate.substr(0, equals)) = *on;
        }
      }
    }
  }
}

// Whatever issued Kueue's certificate knows nothing of muster's webhooks, and goes on writing to
// Kueue's Secret.
void issueOwnCertificate(Json& configuration) {
  if (at(configuration, "internalCertManagement", "enable") != false) return;
  ensure(configuration, "internalCertManagement", "enable") = true;
  ensure(configuration, "internalCertManagement", "webhookSecretName") = "muster-certificate";
}

Result<StoredConfig> configToAdopt(Installer& installer) {
  const auto own = trustedConfigMap(installer);
  if (!own) return own.error();
  if (const Json& charted = at(*own, "data", kAdoptedFile); charted.is_string()) {
    return StoredConfig{keyOf(*own).text(), keyOf(*own).ns, std::string(asText(charted))};
  }
  if (!own->is_null()) {
    return StoredConfig{std::string(asText(at(*own, "metadata", "annotations", kAdoptedFrom))),
                        keyOf(*own).ns, std::string(asText(at(*own, "data", kConfigFile)))};
  }
  const auto kueue = findKueue(installer);
  if (!kueue) return kueue.error();
  return kueue->leftTraces() ? configOfKueue(installer, *kueue) : StoredConfig();
}

}  // namespace

Result<Json> installedConfigMap(Installer& installer) {
  auto maps = installer.list(api::kConfigMaps, fmt::format("{},!{}", kInstalledLabel, kPartLabel));
  if (!maps) return maps.error();
  if (maps->size() < 2) return maps->empty() ? Json() : std::move(maps->front());
  // The record says which Lease to take and which jobs to release, so a guess could do harm.
  return Error{fmt::format(
      "the ConfigMaps {} and {} both have the label {}; remove it from the one that muster does "
      "not use, and run this again",
      keyOf(maps->front()).text(), keyOf(maps->back()).text(), kInstalledLabel)};
}

Result<Json> trustedConfigMap(Installer& installer) {
  auto configuration = installer.get(kWebhookConfigurations, {"", kName});
  if (!configuration) return configuration;
  const JsonArray& webhooks = items(at(*configuration, "webhooks"));
  if (webhooks.empty()) return Json();
  const std::string ns(asText(at(webhooks.front(), "clientConfig", "service", "namespace")));
  return installer.get(api::kConfigMaps, {ns, kName});
}

Result<api::Config> configIn(const Json& configMap) {
  const Key key = keyOf(configMap);
  return api::loadConfig(asText(at(configMap, "data", kConfigFile)), "the ConfigMap " + key.text(),
                         key.ns);
}

Key releaseOf(const Json& object) {
  const Json& annotations = at(object, "metadata", "annotations");
  return {std::string(asText(at(annotations, "meta.helm.sh/release-namespace"))),
          std::string(asText(at(annotations, "meta.helm.sh/release-name")))};
}

Result<StoredConfig> configOfKueue(Installer& installer, const Kueue& kueue) {
  const Json pod = kueue.deployments.empty()
                       ? Json()
                       : at(kueue.deployments.front().object, "spec", "template", "spec");
  std::vector<std::string> names;
  for (const Json& volume : items(at(pod, "volumes"))) {
    const std::string_view name = asText(at(volume, "configMap", "name"));
    if (!name.empty()) names.emplace_back(name);
  }
  names.emplace_back("kueue-manager-config");
  for (const std::string& name : names) {
    const Key key{kueue.ns, name};
    const auto map = installer.get(api::kConfigMaps, key);
    if (!map) return map.error();
    Json configuration = configurationIn(asText(at(*map, "data", kKueueConfigFile)));
    if (configuration.is_null()) continue;
    foldGatesOf(pod, configuration);
    issueOwnCertificate(configuration);
    return StoredConfig{key.text(), key.ns, toYaml(configuration)};
  }
  return StoredConfig();
}

Result<Options> withAdoptedConfig(Installer& installer, Options options) {
  if (options.config.settings.metricsApi.standalone ||
      !configurationIn(options.configText).is_null()) {
    return options;
  }
  const auto stored = configToAdopt(installer);
  if (!stored) return stored.error();
  Json configuration = configurationIn(stored->text);
  if (stored->source.empty() || configuration.is_null()) return options;
  // `muster run` reads the file elsewhere too.
  if (at(configuration, "namespace").is_null()) ensure(configuration, "namespace") = stored->ns;
  options.configText = toYaml(configuration) + "---\n" + options.configText;
  auto config = api::loadConfig(options.configText, "the ConfigMap " + stored->source, stored->ns);
  if (!config) {
    return Error{fmt::format("{}\nSave Kueue's configuration, mend it, and give it with --config",
                             config.error().message)};
  }
  config->settings = std::move(options.config.settings);
  options.config = *std::move(config);
  options.adoptedFrom = stored->source;
  return options;
}

}  // namespace muster::install
