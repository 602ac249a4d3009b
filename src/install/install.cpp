#include "install/install.h"

#include <fmt/core.h>

#include <algorithm>

#include "install/adopted_config.h"
#include "install/installer.h"
#include "install/keys.h"
#include "install/objects.h"
#include "install/shared_kinds.h"
#include "install/take_over.h"

namespace muster::install {
namespace {

// Each would undo what the other had set.
Result<> refuseOverHelm(Installer& installer) {
  const auto installed = trustedConfigMap(installer);
  if (!installed) return installed.error();
  const Key release = releaseOf(*installed);
  if (release.name.empty()) return {};
  return Error{fmt::format("muster is installed as the Helm release {}; use `helm upgrade`",
                           release.text())};
}

// Its CRDs would go on calling for conversions that are no longer served.
Result<> refuseToDropQueueing(Installer& installer) {
  const auto found = installer.get(kWebhookConfigurations, {"", kName});
  if (!found) return found.error();
  if (found->is_null()) return {};
  return Error{"muster is installed with queueing; run `muster uninstall` before going standalone"};
}

// A group and version has only one APIService, so taking it cuts off the server that has it.
Result<> claimMetricsApis(Installer& installer, const Options& options,
                          const std::vector<Manifest>& wanted) {
  for (const Manifest& manifest : wanted) {
    const Key key = keyOf(manifest.object);
    if (manifest.resource != kApiServices || !key.name.ends_with(".metrics.k8s.io")) continue;
    const auto stored = installer.get(kApiServices, key);
    if (!stored) return stored.error();
    if (!leadsElsewhere(*stored, options.config)) continue;
    if (!options.replaceApiServices) {
      return Error{fmt::format(
          "the APIService {} leads to the Service {}/{}. Leave its group out of metricsApi.groups, "
          "or take it with --replace-api-services",
          key.name, asText(at(*stored, "spec", "service", "namespace")),
          asText(at(*stored, "spec", "service", "name")))};
    }
    // An apply would keep its insecureSkipTLSVerify, and the labels of whoever installed it.
    if (auto removed = installer.remove(kApiServices, key); !removed) return removed;
  }
  return {};
}

// Returns the bundle.
Result<std::string> ensureKeys(Installer& installer, const api::Config& config) {
  const auto secret = installer.edit(api::kSecrets, secretKey(config), [&](Json& stored) {
    return renewKeys(stored, config,
                     std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  });
  if (!secret) return secret.error();
  return readKeys(*secret).bundle;
}

bool isEstablished(const Json& crd) {
  return std::ranges::any_of(items(at(crd, "status", "conditions")), [](const Json& condition) {
    return asText(at(condition, "type")) == "Established" &&
           asText(at(condition, "status")) == "True";
  });
}

Result<> applyUnlessForeign(Installer& installer, const Manifest& manifest) {
  const std::string name = keyOf(manifest.object).name;
  const auto foreign = manifest.onlyIfMissing ? isDefinedByOthers(installer, name) : false;
  if (!foreign) return foreign.error();
  if (!*foreign) return installer.apply(manifest);
  installer.report("kept the cluster's own CustomResourceDefinition " + name);
  return {};
}

Result<> awaitKinds(Installer& installer, const std::vector<Manifest>& installed) {
  for (const Manifest& manifest : installed) {
    if (manifest.resource != api::kCustomResourceDefinitions) continue;
    const std::string name = keyOf(manifest.object).name;
    auto served = installer.waitFor("the API server to serve " + name, [&]() -> Result<bool> {
      const auto crd = installer.get(api::kCustomResourceDefinitions, {"", name});
      if (!crd) return crd.error();
      if (!at(*crd, "metadata", "deletionTimestamp").is_null()) {
        return Error{"the CRD " + name + " is being deleted; run this again once it is gone"};
      }
      return isEstablished(*crd);
    });
    if (!served) return served;
  }
  return {};
}

Result<> applyManifests(Installer& installer, const Options& options,
                        std::vector<Manifest>& wanted) {
  std::string bundle;
  for (Manifest& manifest : wanted) {
    if (!bundle.empty()) setCaBundle(manifest.object, bundle);
    if (auto applied = applyUnlessForeign(installer, manifest); !applied) return applied;
    if (manifest.resource != api::kSecrets) continue;
    auto ensured = ensureKeys(installer, options.config);
    if (!ensured) return ensured.error();
    bundle = *std::move(ensured);
  }
  return {};
}

void reportAdoptedConfig(const Installer& installer, const Options& options) {
  if (options.adoptedFrom.empty()) return;
  installer.report("using the Configuration adopted from the ConfigMap " + options.adoptedFrom);
  for (const std::string& line : options.config.unsupported) installer.report("Warning: " + line);
  if (!options.advertise) return;
  installer.report(
      fmt::format("give `muster run` the same: kubectl -n {} get configmap {} -o "
                  "jsonpath='{{.data.config\\.yaml}}'",
                  options.config.ns, kName));
}

// A change of the configuration must not also replace the program.
Result<Options> withInstalledImage(Installer& installer, Options options) {
  if (!options.image.empty() || options.advertise) return options;
  const auto installed = installer.get(kDeployments, {options.config.ns, kName});
  if (!installed) return installed.error();
  const JsonArray& containers = items(at(*installed, "spec", "template", "spec", "containers"));
  if (!containers.empty()) options.image = asText(at(containers.front(), "image"));
  return options;
}

Result<> warnOfDroppedConfig(Installer& installer, const Options& options) {
  if (!options.configText.empty()) return {};
  const auto installed = trustedConfigMap(installer);
  if (!installed) return installed.error();
  if (!asText(at(*installed, "data", kConfigFile)).empty()) {
    installer.report(
        "Warning: the defaults replace the installed configuration. To keep it, run this again "
        "with --config");
  }
  return {};
}

Result<> runHelmHook(Installer& installer, const Options& options) {
  const auto kueue = findKueue(installer);
  if (!kueue) return kueue.error();
  if (options.helmHook == HelmHook::After) return retireKueue(installer, *kueue);
  if (auto allowed = checkTakeOver(installer, *kueue, options); !allowed) return allowed;
  return prepareTakeOver(installer, *kueue, options, manifests(options));
}

}  // namespace

Result<> install(kube::Session& session, const Options& given, const Progress& progress) {
  Installer installer(session, progress);
  if (given.helmHook != HelmHook::None) return runHelmHook(installer, given);
  if (auto allowed = refuseOverHelm(installer); !allowed) return allowed;
  auto adopted = withAdoptedConfig(installer, given);
  if (adopted) adopted = withInstalledImage(installer, *std::move(adopted));
  if (!adopted) return adopted.error();
  const Options& options = *adopted;
  const bool standalone = options.config.settings.metricsApi.standalone;
  const auto kueue = standalone ? Kueue() : findKueue(installer);
  if (!kueue) return kueue.error();

  std::vector<Manifest> wanted = manifests(options);
  auto done =
      standalone ? refuseToDropQueueing(installer) : checkTakeOver(installer, *kueue, options);
  if (done) done = claimMetricsApis(installer, options, wanted);
  if (done) done = warnOfDroppedConfig(installer, options);
  if (done) done = prepareTakeOver(installer, *kueue, options, wanted);
  if (done) done = applyManifests(installer, options, wanted);
  if (done) done = retireKueue(installer, *kueue);
  if (!done) return done;
  reportAdoptedConfig(installer, options);

  // What an earlier install made under other options. The Secret may have passed to someone else.
  wanted.push_back(emptySecret(options.config));
  for (const auto& resources : {callerResources(), runnerResources(), {api::kConfigMaps}}) {
    if (auto pruned = installer.removeInstalled(resources, wanted); !pruned) return pruned;
  }
  return awaitKinds(installer, wanted);
}

}  // namespace muster::install
