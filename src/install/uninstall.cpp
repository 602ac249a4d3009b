#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "api/kinds.h"
#include "api/meta.h"
#include "api/provisioning.h"
#include "api/shared_kinds.h"
#include "api/well_known.h"
#include "install/adopted_config.h"
#include "install/install.h"
#include "install/installer.h"
#include "install/objects.h"
#include "install/shared_kinds.h"
#include "install/waiting.h"

namespace muster::install {
namespace {

constexpr const char* kUnconvertedWarning =
    "muster is not installed, so fields that differ from v1beta2 are lost in v1beta1; use v1beta2";

// Each step can be repeated, and the ConfigMap goes last, so a second run finishes a broken one.
class Uninstall {
 public:
  Uninstall(Installer& installer, const UninstallOptions& options)
      : installer_(installer), options_(options) {}

  Result<> run() {
    if (auto read = readConfig(); !read) return read;
    if (!installed_) {
      installer_.report("muster is not installed");
      if (!options_.purge) return removeAll();
      if (auto absent = refuseForeignKinds(); !absent) return absent;
    }
    // The queues, if there are any, are another controller's.
    if (config_.settings.metricsApi.standalone) {
      auto removed = removeAll();
      return removed ? removeRecords() : removed;
    }
    for (const auto step :
         {&Uninstall::refuseWhileJobsWait, &Uninstall::migrateStorage, &Uninstall::takeLease,
          &Uninstall::stopConversion, &Uninstall::freeDefinitions, &Uninstall::removeAll,
          &Uninstall::awaitWebhooksGone, &Uninstall::removePlaceholders,
          &Uninstall::shareReclaimablePods, &Uninstall::releaseJobs, &Uninstall::liftFinalizers,
          &Uninstall::purge, &Uninstall::purgeSharedKinds, &Uninstall::removeRecords}) {
      if (auto done = (this->*step)(); !done) return done;
    }
    return {};
  }

 private:
  Result<> readConfig() {
    const auto map = installedConfigMap(installer_);
    if (!map) return map.error();
    installed_ = !map->is_null();
    if (!installed_) return {};
    release_ = releaseOf(*map);
    if (!release_.name.empty() && !options_.helmHook) {
      installer_.report(fmt::format(
          "Warning: run `helm -n {} uninstall {}` next, before Kueue or anything else takes the "
          "same names",
          release_.ns, release_.name));
    }
    auto config = configIn(*map);
    if (!config) return config.error();
    config_ = *std::move(config);
    return {};
  }

  // After a handover the CRDs serve another controller.
  Result<> refuseForeignKinds() {
    const auto crd = crdOf(*api::findKind(api::kWorkloads.kind));
    if (!crd) return crd.error();
    if (at(*crd, "spec", "conversion", "webhook").is_null() || callsMuster(*crd)) return {};
    return Error{"the CRDs belong to another controller, so --purge leaves them alone"};
  }

  Result<> refuseWhileJobsWait() {
    if (options_.release || options_.handover || !installed_) return {};
    const auto waiting = findWaitingJobs(installer_, config_);
    if (!waiting) return waiting.error();
    if (waiting->empty()) return {};
    return Error{fmt::format(
        "{} and would never start, such as the {}. {}",
        waiting->size() == 1 ? "1 job waits" : fmt::format("{} jobs wait", waiting->size()),
        waiting->front().text(), waysToUninstall())};
  }

  // Helm has marked the release as uninstalling by now, and upgrades no such release.
  std::string waysToUninstall() const {
    if (!options_.helmHook) {
      return "Use --release to start them now, or --handover to leave them for Kueue";
    }
    return fmt::format(
        "muster runs on. Run `helm -n {0} rollback {1} REVISION` with the last revision that `helm "
        "-n {0} history {1}` shows. You can then upgrade with uninstall.waitingJobs set to "
        "Release, "
        "to start them, or to Handover, to leave them for Kueue, and uninstall again",
        release_.ns, release_.name);
  }

  // Any write stores an object as v1beta2, after which it can be read with no webhook.
  Result<> migrateStorage() {
    for (const api::Kind& kind : api::kinds()) {
      const auto crd = crdOf(kind);
      if (!crd) return crd.error();
      if (!callsMuster(*crd) ||
          std::ranges::count(items(at(*crd, "status", "storedVersions")), Json("v1beta1")) == 0) {
        continue;
      }
      const auto objects = installer_.list(kind.resource);
      if (!objects) return objects.error();
      installer_.report("storing " + kind.crdName() + " as v1beta2");
      for (const Json& object : *objects) {
        if (auto stored = installer_.patch(kind.resource, keyOf(object), JsonObject()); !stored) {
          return stored;
        }
      }
    }
    return {};
  }

  // A leader that outlived its Deployment or its role would suspend the released jobs again.
  Result<> takeLease() {
    if (!installed_) return {};
    bool held = false;
    const auto lease = installer_.edit(api::kLeases, leaseKey(), [&](Json& stored) -> Result<> {
      held = !asText(at(stored, "spec", "holderIdentity")).empty();
      ensure(stored, "spec", "holderIdentity") = "muster-uninstall";
      ensure(stored, "spec", "leaseDurationSeconds") = 120;
      return {};
    });
    if (!lease) return lease.error();
    if (!held) return {};
    installer_.report("waiting for the leader to stop");
    std::this_thread::sleep_for(config_.leaderElection.retryPeriod + std::chrono::seconds(1));
    return {};
  }

  Result<> stopConversion() {
    for (const api::Kind& kind : api::kinds()) {
      const auto edited = installer_.edit(
          api::kCustomResourceDefinitions, {"", kind.crdName()}, [](Json& crd) -> Result<> {
            if (!callsMuster(crd)) return {};
            ensure(crd, "spec", "conversion") = JsonObject{{"strategy", "None"}};
            for (Json& version : ensure(crd, "spec", "versions").as_array()) {
              if (isTrue(at(version, "storage"))) continue;
              ensure(version, "deprecated") = true;
              ensure(version, "deprecationWarning") = kUnconvertedWarning;
            }
            return {};
          });
      if (!edited) return edited.error();
    }
    return {};
  }

  Result<> freeDefinitions() {
    for (const api::Kind& kind : api::kinds()) {
      const auto edited = installer_.edit(api::kCustomResourceDefinitions, {"", kind.crdName()},
                                          [](Json& crd) -> Result<> {
                                            if (!isForeign(crd)) dropFieldManagers(crd);
                                            return {};
                                          });
      if (!edited) return edited.error();
    }
    return {};
  }

  Result<> removeAll() {
    if (auto removed = installer_.removeInstalled(callerResources()); !removed) return removed;
    // Without its rights, a replica that lingers cannot take the Lease again.
    if (options_.helmHook) return installer_.removeInstalled({kClusterRoleBindings, kRoleBindings});
    return installer_.removeInstalled(runnerResources());
  }

  // API servers learn of the deletion by a watch, and nothing shows when they all have.
  Result<> awaitWebhooksGone() {
    if (installed_) std::this_thread::sleep_for(std::chrono::seconds(1));
    return {};
  }

  // They would keep their nodes for as long as their request exists, and nothing ends that now.
  Result<> removePlaceholders() {
    const auto pods = installer_.list(api::kPods, api::provisioning::kPlaceholderLabel);
    if (!pods) return pods.error();
    for (const Json& pod : *pods) {
      const api::ObjectMeta metadata = api::readMetadata(pod);
      const api::OwnerReference* owner = metadata.controller();
      if (owner == nullptr || owner->kind != api::kProvisioningRequests.kind) continue;
      if (auto removed = installer_.remove(api::kPods, metadata.key); !removed) return removed;
    }
    return {};
  }

  // Kueue leaves these counts out when it applies an eviction. That would remove them if they were
  // its admission manager's alone, and its webhook refuses a write in which they fall.
  Result<> shareReclaimablePods() {
    if (!options_.handover) return {};
    const auto workloads = installer_.list(api::kWorkloads);
    if (!workloads) return workloads.error();
    for (const Json& workload : *workloads) {
      const Json& counts = at(workload, "status", "reclaimablePods");
      if (items(counts).empty()) continue;
      Json body =
          JsonObject{{"apiVersion", api::kWorkloads.apiVersion()}, {"kind", api::kWorkloads.kind}};
      ensure(body, "status", "reclaimablePods") = counts;
      const Key key = keyOf(workload);
      const auto shared = installer_.send("hand over", {.verb = kube::Verb::Apply,
                                                        .resource = api::kWorkloads,
                                                        .key = key,
                                                        .subresource = "status",
                                                        .body = serialize(body),
                                                        .fieldManager = "kueue-reclaimable-pods"});
      if (shared) continue;
      const auto left = installer_.get(api::kWorkloads, key);
      if (!left || !left->is_null()) return shared.error();
    }
    return {};
  }

  // Also without --release, for any job that arrived since the check.
  Result<> releaseJobs() {
    if (options_.handover || !installed_) return {};
    const auto waiting = findWaitingJobs(installer_, config_);
    if (!waiting) return waiting.error();
    Result<> first = releasePods(installer_);
    for (const WaitingJob& job : *waiting) {
      if (auto released = releaseJob(installer_, job); !released && first) first = released;
    }
    return first ? warnOfGatedTemplates(installer_, config_) : first;
  }

  Result<> liftFinalizers() {
    if (options_.handover) return {};
    for (const api::Kind& kind : api::kinds()) {
      const auto objects = installer_.list(kind.resource);
      if (!objects) return objects.error();
      if (!objects->empty()) installer_.report("lifting finalizers from " + kind.resource.plural);
      for (const Json& object : *objects) {
        const api::ObjectMeta metadata = api::readMetadata(object);
        if (!metadata.hasFinalizer(api::kResourceInUseFinalizer)) continue;
        const auto lifted = installer_.edit(kind.resource, metadata.key, dropFinalizer);
        if (!lifted) return lifted.error();
      }
    }
    return {};
  }

  Result<> purge() {
    if (!options_.purge) return {};
    for (const api::Kind& kind : api::kinds()) {
      auto removed = installer_.remove(api::kCustomResourceDefinitions, {"", kind.crdName()});
      if (!removed) return removed;
    }
    for (const api::Kind& kind : api::kinds()) {
      auto gone =
          installer_.waitFor("other controllers to lift their finalizers from " + kind.crdName(),
                             [&]() -> Result<bool> {
                               const auto crd = crdOf(kind);
                               return crd ? Result<bool>(crd->is_null()) : crd.error();
                             });
      if (!gone) return gone;
    }
    return {};
  }

  Result<> purgeSharedKinds() {
    if (!options_.purge) return {};
    for (const api::SharedKind& kind : api::sharedKinds()) {
      const auto foreign = isDefinedByOthers(installer_, kind.crdName());
      if (!foreign) return foreign.error();
      if (*foreign) continue;
      auto removed = installer_.remove(api::kCustomResourceDefinitions, {"", kind.crdName()});
      if (!removed) return removed;
    }
    return {};
  }

  Result<> removeRecords() {
    if (!installed_) return {};
    if (auto removed = installer_.remove(api::kLeases, leaseKey()); !removed) return removed;
    return installer_.removeInstalled({api::kConfigMaps});
  }

  static bool callsMuster(const Json& crd) {
    return asText(at(crd, "spec", "conversion", "webhook", "clientConfig", "service", "path")) ==
           api::kConversionPath;
  }

  static Result<> dropFinalizer(Json& object) {
    std::vector<Symbol> finalizers = api::readMetadata(object).finalizers;
    if (std::erase(finalizers, api::kResourceInUseFinalizer) > 0) {
      ensure(object, "metadata", "finalizers") = JsonArray(finalizers.begin(), finalizers.end());
    }
    return {};
  }

  Result<Json> crdOf(const api::Kind& kind) {
    return installer_.get(api::kCustomResourceDefinitions, {"", kind.crdName()});
  }

  Key leaseKey() const {
    return {config_.leaderElection.resourceNamespace, config_.leaderElection.resourceName};
  }

  Installer& installer_;
  UninstallOptions options_;
  bool installed_ = false;
  // Empty unless Helm installed muster.
  Key release_;
  api::Config config_ = api::defaultConfig();
};

}  // namespace

Result<> checkOptions(const UninstallOptions& options) {
  if (!options.handover || (!options.release && !options.purge)) return {};
  return Error{fmt::format("--handover leaves everything for Kueue, so it cannot go with {}",
                           options.release ? "--release" : "--purge")};
}

Result<> uninstall(kube::Session& session, const UninstallOptions& options,
                   const Progress& progress) {
  if (auto usable = checkOptions(options); !usable) return usable;
  Installer installer(session, progress);
  return Uninstall(installer, options).run();
}

}  // namespace muster::install
