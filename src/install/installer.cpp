#include "install/installer.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "install/objects.h"

namespace muster::install {
namespace {

Error failedTo(const char* action, const kube::Request& request, const kube::Reply& reply) {
  // With no answer, the cause is the connection and not the object.
  if (reply.code == 0) return {kube::describe(reply)};
  return {fmt::format("cannot {} the {} {}: {}", action, request.resource.kind, request.key.text(),
                      kube::describe(reply))};
}

}  // namespace

Result<Json> Installer::send(const char* action, const kube::Request& request) {
  const kube::Reply reply = session_.send(request);
  if (reply.code == 404 && request.verb != kube::Verb::Apply && request.verb != kube::Verb::Create)
    return Json();
  if (!reply.ok()) return failedTo(action, request, reply);
  return parseJson(reply.body);
}

Result<Json> Installer::get(const api::Resource& resource, const Key& key) {
  return send("read", {.resource = resource, .key = key});
}

Result<std::vector<Json>> Installer::list(const api::Resource& resource, std::string labelSelector,
                                          const std::string& ns) {
  kube::Request request{.verb = kube::Verb::List,
                        .resource = resource,
                        .key = {ns, ""},
                        .labelSelector = std::move(labelSelector)};
  auto objects = session_.list(request);
  if (objects) return objects;
  request.limit = 1;
  if (session_.send(request).code == 404) return std::vector<Json>();
  return Error{fmt::format("cannot list {}: {}", resource.plural, objects.error().message)};
}

Result<> Installer::apply(const Manifest& manifest) {
  const Key key = keyOf(manifest.object);
  const auto applied = send("apply", {.verb = kube::Verb::Apply,
                                      .resource = manifest.resource,
                                      .key = key,
                                      .body = serialize(manifest.object),
                                      .fieldManager = kInstallManager});
  if (!applied) return applied.error();
  report(fmt::format("applied {} {}", manifest.resource.kind, key.text()));
  return {};
}

Result<> Installer::patch(const api::Resource& resource, const Key& key, const Json& body) {
  const auto patched = send("change", {.verb = kube::Verb::MergePatch,
                                       .resource = resource,
                                       .key = key,
                                       .body = serialize(body),
                                       .fieldManager = kKeeperManager});
  return patched ? Result<>() : patched.error();
}

Result<> Installer::remove(const api::Resource& resource, const Key& key) {
  const auto removed =
      send("delete", {.verb = kube::Verb::Delete, .resource = resource, .key = key});
  if (!removed) return removed.error();
  if (!removed->is_null()) report(fmt::format("deleted {} {}", resource.kind, key.text()));
  return {};
}

Result<Json> Installer::edit(const api::Resource& resource, const Key& key,
                             const Mender::Edit& change) {
  kube::Request request{.verb = kube::Verb::MergePatch,
                        .resource = resource,
                        .key = key,
                        .fieldManager = kKeeperManager};
  for (int conflicts = 1;; ++conflicts) {
    auto before = get(resource, key);
    if (!before || before->is_null()) return before;
    Json after = *before;
    if (const auto changed = change(after); !changed) return changed.error();
    request.body = conditionalPatch(*before, after);
    if (request.body.empty()) return before;
    const kube::Reply reply = session_.send(request);
    if (reply.ok()) return after;
    if (reply.code != 404 && (reply.code != 409 || conflicts == Mender::kMostConflicts)) {
      return failedTo("change", request, reply);
    }
  }
}

Result<> Installer::waitFor(const std::string& awaited, const std::function<Result<bool>()>& done) {
  constexpr auto kPatience = std::chrono::minutes(2);
  const auto start = std::chrono::steady_clock::now();
  for (int attempt = 1;; ++attempt) {
    const auto finished = done();
    if (!finished) return finished.error();
    if (*finished) return {};
    if (std::chrono::steady_clock::now() - start > kPatience) {
      return Error{fmt::format("gave up after two minutes of waiting for {}", awaited)};
    }
    if (attempt % 50 == 10) report("waiting for " + awaited);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

Result<> Installer::removeInstalled(const std::vector<api::Resource>& resources,
                                    const std::vector<Manifest>& kept) {
  for (const api::Resource& resource : resources) {
    const auto objects = list(resource, kInstalledLabel);
    if (!objects) return objects.error();
    for (const Json& object : *objects) {
      const Key key = keyOf(object);
      const bool wanted = std::ranges::any_of(kept, [&](const Manifest& manifest) {
        return manifest.resource == resource && keyOf(manifest.object) == key;
      });
      if (wanted) continue;
      if (auto removed = remove(resource, key); !removed) return removed;
    }
  }
  return {};
}

std::vector<api::Resource> callerResources() {
  return {kWebhookConfigurations, kApiServices};
}

std::vector<api::Resource> runnerResources() {
  return {kDeployments,
          kDisruptionBudgets,
          kResourceQuotas,
          kClusterRoleBindings,
          kRoleBindings,
          kClusterRoles,
          kRoles,
          kServiceAccounts,
          kServices,
          api::kSecrets,
          api::kPriorityClasses};
}

}  // namespace muster::install
