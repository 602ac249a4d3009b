#include "survey/installation.h"

#include <fmt/format.h>

#include "api/kinds.h"
#include "cli/cluster_commands.h"
#include "cli/doctor/checks.h"
#include "cli/inputs.h"
#include "install/adopted_config.h"
#include "install/objects.h"

namespace muster::cli::doctor {
namespace {

constexpr const char* kInstallAgain = "run `muster install` with the same --config";

Result<api::Config> configWithRules(const Json& configMap) {
  auto config = install::configIn(configMap);
  if (!config) return config;
  ConfigFile file{.config = *std::move(config)};
  const auto taken =
      takeRules(file, asText(at(configMap, "data", install::kRulesFile)), install::kRulesFile);
  if (!taken) return taken.error();
  return std::move(file.config);
}

void readInstalledConfig(Visit& visit, install::Installer& installer, const Json& configMap) {
  auto config = configWithRules(configMap);
  if (!config) return visit.broken("Installation", config.error().message, kInstallAgain);
  visit.config = *std::move(config);
  const std::string ns = install::keyOf(configMap).ns;
  visit.ok("Installation", "in the namespace " + ns);
  const auto parts = installer.list(api::kConfigMaps, install::kPartLabel, ns);
  if (!parts || parts->empty()) return;
  if (auto part = configWithRules(parts->front())) visit.metricsPart = *std::move(part);
}

std::vector<std::string> namesOf(const std::vector<install::Manifest>& objects) {
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const install::Manifest& each : objects) names.push_back(install::keyOf(each.object).name);
  return names;
}

// Returns whether the CRDs are muster's.
bool checkForKueue(Visit& visit, const install::Kueue& kueue, const Json& configMap) {
  const char* remedy =
      install::releaseOf(configMap).name.empty()
          ? kInstallAgain
          : "run `helm upgrade` with --reuse-values --take-ownership --set takeOver.enabled=true";
  if (kueue.installed()) {
    visit.broken("Kueue", "its Deployment or its webhooks are installed beside muster", remedy);
  }
  if (kueue.definitions.empty()) return true;
  visit.broken(
      "CRDs",
      "others, such as Kueue's, were applied over muster's: " + listOf(namesOf(kueue.definitions)),
      remedy);
  return false;
}

void checkKinds(Visit& visit) {
  std::vector<std::string> missing;
  for (const api::Kind& kind : api::kinds()) {
    const kube::Reply reply = visit.session.send(
        {.resource = api::kCustomResourceDefinitions, .key = {"", kind.crdName()}});
    if (!reply.ok() && reply.code != 404) return visit.skip("CRDs", kube::describe(reply));
    const auto crd = parseJson(reply.body);
    if (!crd || at(conditionOf(*crd, "Established"), "status") != "True")
      missing.push_back(kind.crdName());
  }
  if (missing.empty())
    return visit.ok("CRDs", fmt::format("all {} are served", api::kinds().size()));
  visit.broken("CRDs", fmt::format("not served: {}", fmt::join(missing, ", ")), kInstallAgain);
}

// The API server calls webhooks before it validates, so a queue with an impossible name shows
// whether they answer, and is never stored.
void checkWebhooks(Visit& visit) {
  const kube::Reply stored = visit.session.send(
      {.resource = install::kWebhookConfigurations, .key = {"", install::kName}});
  if (stored.code == 404)
    return visit.broken("Webhooks", "their configuration is missing", kInstallAgain);
  if (!stored.ok()) return visit.skip("Webhooks", kube::describe(stored));
  Json probe = JsonObject{{"apiVersion", api::kClusterQueues.apiVersion()},
                          {"kind", api::kClusterQueues.kind}};
  ensure(probe, "metadata", "name") = "Muster_Doctor";
  ensure(probe, "spec").emplace_object();
  const kube::Reply reply = visit.session.send(
      {.verb = kube::Verb::Create, .resource = api::kClusterQueues, .body = serialize(probe)});
  const std::string message = kube::readStatus(reply).message;
  if (message.find("failed calling webhook") != std::string::npos) {
    return visit.broken("Webhooks", message,
                        fmt::format("see that muster runs (`kubectl -n {} get pods`), and that the "
                                    "API server can reach its port",
                                    visit.config->ns));
  }
  if (reply.code == 422 || message.find("admission webhook") != std::string::npos) {
    return visit.ok("Webhooks", "the API server reaches them");
  }
  visit.skip("Webhooks", kube::describe(reply));
}

void checkPause(Visit& visit) {
  const auto pause = survey::fetchPause(visit.session, visit.config->ns);
  if (!pause) return visit.skip("Pause", pause.error().message);
  if (!*pause) return;
  visit.warn("Pause", "nothing is admitted, evicted or scaled: " + api::describe(**pause),
             "run `muster pause off` once the incident is over");
}

}  // namespace

void checkInstallation(Visit& visit, const std::optional<install::Options>& proposed) {
  install::Installer installer(visit.session, printProgress);
  const auto configMap = install::installedConfigMap(installer);
  if (!configMap) return visit.skip("Installation", configMap.error().message);
  const auto kueue = install::findKueue(installer);
  const bool beforeSwitch = configMap->is_null() && kueue && kueue->leftTraces();
  if (beforeSwitch) {
    visit.ok("Installation", "Kueue has the queues; the next links say what a switch would change");
  } else if (configMap->is_null()) {
    return visit.broken("Installation", "muster is not installed", "run `muster install`");
  } else {
    readInstalledConfig(visit, installer, *configMap);
    if (!visit.config || visit.config->settings.metricsApi.standalone) return;
    if (!kueue || checkForKueue(visit, *kueue, *configMap)) checkKinds(visit);
    checkWebhooks(visit);
    checkPause(visit);
    if (!proposed) return checkSupport(visit, *visit.config);
  }
  const auto options = install::withAdoptedConfig(installer, proposed.value_or(install::Options()));
  if (!options) return visit.broken("Configuration", options.error().message, "");
  if (!options->adoptedFrom.empty()) {
    visit.ok("Configuration", "from the ConfigMap " + options->adoptedFrom);
  }
  rehearse(visit, options->config);
}

}  // namespace muster::cli::doctor
