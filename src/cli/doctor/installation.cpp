#include <fmt/format.h>

#include "api/kinds.h"
#include "cli/doctor/checks.h"
#include "cli/inputs.h"
#include "install/objects.h"

namespace muster::cli::doctor {
namespace {

constexpr const char* kInstallAgain = "run `muster install` with the same --config";

void readInstalledConfig(Visit& visit) {
  const auto maps = visit.session.list({.verb = kube::Verb::List,
                                        .resource = api::kConfigMaps,
                                        .labelSelector = install::kInstalledLabel});
  if (!maps) return visit.skip("Installation", maps.error().message);
  if (maps->empty())
    return visit.broken("Installation", "muster is not installed", "run `muster install`");
  const Key key = install::keyOf(maps->front());
  const Json& data = at(maps->front(), "data");
  auto config = api::loadConfig(asText(at(data, install::kConfigFile)),
                                "the ConfigMap " + key.text(), key.ns);
  if (!config) return visit.broken("Installation", config.error().message, kInstallAgain);
  ConfigFile file{.config = *std::move(config)};
  const auto taken = takeRules(file, asText(at(data, install::kRulesFile)), install::kRulesFile);
  if (!taken) return visit.broken("Installation", taken.error().message, kInstallAgain);
  visit.config = std::move(file.config);
  visit.ok("Installation", "in the namespace " + key.ns);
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

}  // namespace

void checkInstallation(Visit& visit) {
  readInstalledConfig(visit);
  if (!visit.config || visit.config->settings.metricsApi.standalone) return;
  checkKinds(visit);
  checkWebhooks(visit);
}

}  // namespace muster::cli::doctor
