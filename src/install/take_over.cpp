#include "install/take_over.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/well_known.h"
#include "install/adopted_config.h"
#include "install/helm_release.h"
#include "install/objects.h"

namespace muster::install {
namespace {

Result<> refuseUnreadableVersions(const Kueue& kueue) {
  for (const Manifest& crd : kueue.definitions) {
    for (const Json& version : items(at(crd.object, "status", "storedVersions"))) {
      if (version == "v1beta1" || version == "v1beta2") continue;
      return Error{fmt::format(
          "the CRD {} may still hold objects as {}, which muster cannot read. Save them, delete "
          "that CRD alone, run this again, and create them anew as v1beta2",
          keyOf(crd.object).name, asText(version))};
    }
  }
  return {};
}

// Kueue's objects that are in the way of muster's, or that would outlive their server.
Result<std::vector<Manifest>> findNamesakes(Installer& installer,
                                            const std::vector<Manifest>& wanted) {
  std::vector<std::pair<api::Resource, Key>> names;
  for (const Manifest& manifest : wanted) {
    const Key key = keyOf(manifest.object);
    if (manifest.resource == api::kNamespaces || manifest.resource == kApiServices ||
        manifest.resource == api::kCustomResourceDefinitions ||
        key.name.find("kueue") == std::string::npos) {
      continue;
    }
    names.emplace_back(manifest.resource, key);
  }
  for (const char* version : {"v1alpha1", "v1beta1", "v1beta2"}) {
    names.emplace_back(kApiServices,
                       Key{"", fmt::format("{}.{}", version, api::visibility::kGroup)});
  }
  std::vector<Manifest> found;
  for (const auto& [resource, key] : names) {
    auto object = installer.get(resource, key);
    if (!object) return object.error();
    if (!object->is_null() && isForeign(*object)) found.push_back({resource, *std::move(object)});
  }
  return found;
}

Result<> protectFromHelm(Installer& installer, const Kueue& kueue,
                         const std::vector<Manifest>& wanted) {
  std::set<Key> releases;
  for (const auto* objects : {&kueue.definitions, &kueue.webhooks, &kueue.deployments}) {
    for (const Manifest& each : *objects) releases.insert(releaseOf(each.object));
  }
  releases.erase(Key());
  const auto isShared = [&](const Json& object) {
    const auto same = [&](const Manifest& each) {
      return at(object, "kind") == at(each.object, "kind") &&
             at(object, "metadata", "name") == at(each.object, "metadata", "name");
    };
    // The chart may give muster's Deployment the name of Kueue's.
    return std::ranges::any_of(wanted, same) || std::ranges::any_of(kueue.deployments, same);
  };
  for (const Key& release : releases) {
    if (auto kept = keepOnUninstall(installer, release, isShared); !kept) return kept;
  }
  return {};
}

Result<> adoptInPlace(Installer& installer, const Manifest& stored) {
  const Key key = keyOf(stored.object);
  const auto adopted = installer.edit(stored.resource, key, [&](Json& object) -> Result<> {
    disown(object);
    if (stored.resource == api::kCustomResourceDefinitions) {
      ensure(object, "metadata", "annotations", kResourcePolicy) = "keep";
    }
    return {};
  });
  if (!adopted) return adopted.error();
  installer.report(fmt::format("adopted {} {}", stored.resource.kind, key.text()));
  return {};
}

Result<> removeEach(Installer& installer, const std::vector<Manifest>& objects) {
  for (const Manifest& each : objects) {
    if (auto removed = installer.remove(each.resource, keyOf(each.object)); !removed)
      return removed;
  }
  return {};
}

// muster runs under the same account, and needs far fewer rights.
Result<> revokeRights(Installer& installer, const Kueue& kueue) {
  for (const api::Resource& resource : {kClusterRoleBindings, kRoleBindings}) {
    const auto bindings = installer.list(resource, fmt::format("{}=kueue", kNameLabel));
    if (!bindings) return bindings.error();
    for (const Json& binding : *bindings) {
      const JsonArray& subjects = items(at(binding, "subjects"));
      if (subjects.size() != 1 || at(subjects.front(), "name") != kServiceAccount ||
          asText(at(subjects.front(), "namespace")) != kueue.ns) {
        continue;
      }
      if (auto removed = installer.remove(resource, keyOf(binding)); !removed) return removed;
    }
  }
  return {};
}

}  // namespace

Result<> checkTakeOver(Installer& installer, const Kueue& kueue, const Options& options) {
  if (!kueue.leftTraces()) return {};
  const auto stopped = refuseUnlessStopped(installer, kueue, options.managerStopped);
  return stopped ? refuseUnreadableVersions(kueue) : stopped;
}

Result<> prepareTakeOver(Installer& installer, const Kueue& kueue, const Options& options,
                         const std::vector<Manifest>& wanted) {
  if (!kueue.leftTraces()) return {};
  auto done = protectFromHelm(installer, kueue, wanted);
  for (const Manifest& crd : kueue.definitions) {
    if (done) done = adoptInPlace(installer, crd);
  }
  if (!done) return done;
  const auto namesakes = findNamesakes(installer, wanted);
  if (!namesakes) return namesakes.error();
  for (const Manifest& each : *namesakes) {
    // An apply would merge selectors and ports, and keep aggregation rules. The account may carry
    // a cloud identity or pull secrets.
    done = each.resource == kServiceAccounts ? adoptInPlace(installer, each)
                                             : installer.remove(each.resource, keyOf(each.object));
    if (!done) return done;
  }
  return options.helmHook == HelmHook::None ? done : removeEach(installer, kueue.deployments);
}

Result<> retireKueue(Installer& installer, const Kueue& kueue) {
  if (!kueue.installed()) return {};
  auto done = revokeRights(installer, kueue);
  if (done) done = removeEach(installer, kueue.deployments);
  return done ? removeEach(installer, kueue.webhooks) : done;
}

}  // namespace muster::install
