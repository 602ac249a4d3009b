#include "install/kueue.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/kinds.h"
#include "api/meta.h"
#include "api/well_known.h"
#include "install/adopted_config.h"
#include "install/objects.h"

namespace muster::install {
namespace {

// How a label or annotation starts, and who goes by it.
struct Claimant {
  std::string_view prefix;
  // Null for one that puts nothing back.
  const char* manager = nullptr;
};

constexpr Claimant kClaimants[] = {
    {"argocd.argoproj.io/", "Argo CD"},
    {"helm.toolkit.fluxcd.io/", "Flux"},
    {"kustomize.toolkit.fluxcd.io/", "Flux"},
    {"configmanagement.gke.io/", "Config Sync"},
    {"addonmanager.kubernetes.io/", "the cluster's add-on manager"},
    {"kubernetes.azure.com/managedby", "an AKS extension"},
    {"clusterconfig.azure.com/", "an Azure cluster extension"},
    {"olm.", "the Operator Lifecycle Manager"},
    {"operators.coreos.com/", "the Operator Lifecycle Manager"},
    {"platform.opendatahub.io/", "the Open Data Hub operator"},
    {"app.kubernetes.io/"},
    {"cert-manager.io/"},
    {"control-plane"},
    {"controller-gen.kubebuilder.io/"},
    {"helm.sh/chart"},
    {"kubectl.kubernetes.io/last-applied-configuration"},
    {"meta.helm.sh/"},
    {"service.beta.openshift.io/"},
};

const Claimant* claimantOf(std::string_view key) {
  const auto* found = std::ranges::find_if(
      kClaimants, [&](const Claimant& each) { return key.starts_with(each.prefix); });
  return found == std::end(kClaimants) ? nullptr : found;
}

// The Service that a webhook configuration of Kueue's calls, or null for any other.
const Json* serviceOfKueue(const Json& configuration) {
  for (const Json& webhook : items(at(configuration, "webhooks"))) {
    const Json& service = at(webhook, "clientConfig", "service");
    const std::string_view path = asText(at(service, "path"));
    // Policy engines and other add-ons also have webhooks on Workloads.
    if (path.find("-kueue-x-k8s-io-") != path.npos && path.ends_with("-resourceflavor")) {
      return &service;
    }
  }
  return nullptr;
}

bool runsKueue(const Json& deployment) {
  const std::string_view name = asText(at(deployment, "metadata", "name"));
  return isForeign(deployment) && name.ends_with("controller-manager") &&
         (name.ends_with("kueue-controller-manager") ||
          at(deployment, "metadata", "labels", kNameLabel) == "kueue");
}

// Kueue's identity ends in a UUID, and muster's does not.
bool isHeldByKueue(const Json& lease) {
  constexpr std::size_t kUuidLength = 36;
  const std::string_view holder = asText(at(lease, "spec", "holderIdentity"));
  return holder.substr(holder.rfind('_') + 1).size() == kUuidLength;
}

// A Kueue that was killed leaves its name on the Lease, so only a renewal shows that it lives.
Result<bool> renewsLease(Installer& installer, const Key& key) {
  const auto began = std::chrono::steady_clock::now();
  std::optional<Time> first;
  bool renewed = false;
  const auto known = installer.waitFor("Kueue's Lease to lapse", [&]() -> Result<bool> {
    const auto lease = installer.get(api::kLeases, key);
    if (!lease) return lease.error();
    const auto last = parseTime(asText(at(*lease, "spec", "renewTime")));
    if (!isHeldByKueue(*lease) || !last) return true;
    if (!first) first = *last;
    renewed = *last != *first;
    const std::chrono::seconds lasts(
        asInteger(at(*lease, "spec", "leaseDurationSeconds")).value_or(0));
    return renewed || *last + lasts < std::chrono::system_clock::now() ||
           began + lasts < std::chrono::steady_clock::now();
  });
  if (!known) return known.error();
  return renewed;
}

// Empty if there is none.
Result<std::string> signOfLife(Installer& installer, const Kueue& kueue) {
  for (const Manifest& deployment : kueue.deployments) {
    if (asInteger(at(deployment.object, "spec", "replicas")).value_or(1) > 0) {
      return fmt::format("the Deployment {} has replicas", keyOf(deployment.object).text());
    }
  }
  const auto file = configOfKueue(installer, kueue);
  if (!file) return file.error();
  const auto config = api::loadConfig(file->text, file->source, kueue.ns);
  const api::LeaderElection election =
      (config ? *config : api::defaultConfig(kueue.ns)).leaderElection;
  const Key lease{election.resourceNamespace, election.resourceName};
  const auto renews = renewsLease(installer, lease);
  if (!renews) return renews.error();
  return *renews ? "it renews the Lease " + lease.text() : std::string();
}

std::string firstManagerOf(const Kueue& kueue) {
  for (const auto* objects : {&kueue.deployments, &kueue.webhooks, &kueue.definitions}) {
    for (const Manifest& each : *objects) {
      if (std::string manager = managerOf(each.object); !manager.empty()) return manager;
    }
  }
  return {};
}

std::string safeSteps(const Kueue& kueue, const std::string& manager) {
  std::vector<std::string> steps = {
      "While Kueue runs, see what a switch would change: muster doctor"};
  if (!manager.empty()) {
    steps.push_back(fmt::format(
        "Stop {} from managing Kueue, in a way that leaves Kueue's objects in place", manager));
  }
  for (const Manifest& deployment : kueue.deployments) {
    const Key key = keyOf(deployment.object);
    steps.push_back(
        fmt::format("kubectl -n {} scale deployment {} --replicas=0", key.ns, key.name));
  }
  steps.push_back(fmt::format(
      "Once Kueue's process has ended, run this again{}",
      manager.empty() ? "" : " with --manager-stopped (in Helm, takeOver.managerStopped=true)"));
  std::string text;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    text += fmt::format("  {}. {}\n", index + 1, steps[index]);
  }
  return text + "Do not uninstall Kueue first: that deletes its CRDs, and with them every queue";
}

}  // namespace

Result<Kueue> findKueue(Installer& installer) {
  Kueue kueue;
  for (const api::Kind& kind : api::kinds()) {
    auto crd = installer.get(api::kCustomResourceDefinitions, {"", kind.crdName()});
    if (!crd) return crd.error();
    if (crd->is_null() || !isForeign(*crd)) continue;
    const Json& service = at(*crd, "spec", "conversion", "webhook", "clientConfig", "service");
    if (service.is_object()) kueue.ns = asText(at(service, "namespace"));
    kueue.definitions.push_back({api::kCustomResourceDefinitions, *std::move(crd)});
  }
  for (const api::Resource& resource : {kWebhookConfigurations, kValidatingConfigurations}) {
    auto all = installer.list(resource);
    if (!all) return all.error();
    for (Json& configuration : *all) {
      const Json* service = serviceOfKueue(configuration);
      if (service == nullptr) continue;
      kueue.ns = asText(at(*service, "namespace"));
      kueue.webhooks.push_back({resource, std::move(configuration)});
    }
  }
  auto deployments = installer.list(kDeployments, "control-plane=controller-manager");
  if (!deployments) return deployments.error();
  for (Json& deployment : *deployments) {
    // A tenant may have a Deployment of any name.
    if (!runsKueue(deployment) || keyOf(deployment).ns != kueue.ns) continue;
    kueue.deployments.push_back({kDeployments, std::move(deployment)});
  }
  return kueue;
}

bool isForeign(const Json& object) {
  const Json& metadata = at(object, "metadata");
  const Json& conversion = at(object, "spec", "conversion", "webhook", "clientConfig");
  return at(metadata, "labels", kInstalledLabel).is_null() ||
         !asText(at(metadata, "labels", kNameLabel)).starts_with(kName) ||
         !at(metadata, "annotations", "controller-gen.kubebuilder.io/version").is_null() ||
         (conversion.is_object() && at(conversion, "service", "path") != api::kConversionPath);
}

std::string managerOf(const Json& object) {
  const api::ObjectMeta metadata = api::readMetadata(object);
  if (!metadata.ownerReferences.empty()) {
    const api::OwnerReference& owner = metadata.ownerReferences.front();
    return fmt::format("the operator of the {} {}", owner.kind, owner.name);
  }
  for (const StringMap* marks : {&metadata.labels, &metadata.annotations}) {
    for (const auto& mark : *marks) {
      const Claimant* claimant = claimantOf(mark.first);
      if (claimant != nullptr && claimant->manager != nullptr) return claimant->manager;
    }
  }
  const std::string_view named = lookup(metadata.labels, kManagedByLabel);
  return named == "Helm" || named.starts_with("kustomize") ? "" : std::string(named);
}

void disown(Json& object) {
  Json& metadata = ensure(object, "metadata");
  for (const char* map : {"labels", "annotations"}) {
    for (const auto& mark : asStringMap(at(metadata, map))) {
      if (claimantOf(mark.first) != nullptr) ensure(metadata, map).get_object().erase(mark.first);
    }
  }
  metadata.get_object().erase("ownerReferences");
  dropFieldManagers(object);
}

void dropFieldManagers(Json& object) {
  JsonArray kept;
  for (const Json& entry : items(at(object, "metadata", "managedFields"))) {
    if (at(entry, "subresource") == "status") kept.push_back(entry);
  }
  // With no entry at all, the API server would invent a manager for every field.
  if (!kept.empty()) ensure(object, "metadata", "managedFields") = std::move(kept);
}

Result<> refuseUnlessStopped(Installer& installer, const Kueue& kueue, bool managerStopped) {
  const auto life = signOfLife(installer, kueue);
  if (!life) return life.error();
  const std::string manager = managerStopped ? "" : firstManagerOf(kueue);
  if (life->empty() && manager.empty()) return {};
  const std::string why = life->empty() ? fmt::format("Kueue would be put back by {}", manager)
                                        : fmt::format("Kueue is live: {}", *life);
  return Error{fmt::format(
      "{}. Only one of the two can own the queues, so nothing was changed. To switch:\n{}", why,
      safeSteps(kueue, manager))};
}

}  // namespace muster::install
