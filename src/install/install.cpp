#include "install/install.h"

#include <algorithm>

#include "install/installer.h"
#include "install/keys.h"
#include "install/objects.h"
#include "install/shared_kinds.h"

namespace muster::install {
namespace {

// Its webhooks would call muster, through the Service that both use, at paths that only it serves.
Result<> refuseBesideKueue(Installer& installer) {
  const auto found =
      installer.get(kWebhookConfigurations, {"", "kueue-mutating-webhook-configuration"});
  if (!found) return found.error();
  if (found->is_null()) return {};
  return Error{
      "Kueue is installed, and only one of the two can own the queues. Delete its Deployment, its "
      "Services, its APIServices and its two webhook configurations, keep its CRDs, and run this "
      "again"};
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

}  // namespace

Result<> install(kube::Session& session, const Options& options, const Progress& progress) {
  Installer installer(session, progress);
  if (auto alone = refuseBesideKueue(installer); !alone) return alone;

  std::vector<Manifest> wanted = manifests(options);
  std::string bundle;
  for (Manifest& manifest : wanted) {
    if (!bundle.empty()) setCaBundle(manifest.object, bundle);
    if (auto applied = applyUnlessForeign(installer, manifest); !applied) return applied;
    if (manifest.resource != api::kSecrets) continue;
    auto ensured = ensureKeys(installer, options.config);
    if (!ensured) return ensured.error();
    bundle = *std::move(ensured);
  }

  // What an earlier install made under other options. The Secret may have passed to someone else.
  wanted.push_back(emptySecret(options.config));
  for (const auto& resources : {callerResources(), runnerResources(), {api::kConfigMaps}}) {
    if (auto pruned = installer.removeInstalled(resources, wanted); !pruned) return pruned;
  }
  return awaitKinds(installer, wanted);
}

}  // namespace muster::install
