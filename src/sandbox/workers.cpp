#include "sandbox/workers.h"

#include <fmt/core.h>

#include "api/codec.h"
#include "api/multikueue.h"
#include "api/well_known.h"
#include "net/file.h"
#include "sandbox/control.h"
#include "sandbox/sandbox.h"

namespace muster::sandbox {
namespace {

Folder workerFolder(const Folder& manager, int number) {
  return Folder(manager.root() / fmt::format("worker-{}", number));
}

Result<> createOnManager(kube::Session& session, const api::Resource& kind, const Key& key,
                         Json object) {
  ensure(object, "apiVersion") = kind.apiVersion();
  ensure(object, "kind") = kind.kind;
  ensure(object, "metadata", "name") = key.name;
  const auto created = session.fetch(
      {.verb = kube::Verb::Create, .resource = kind, .key = key, .body = serialize(object)});
  if (created) return {};
  return Error{
      fmt::format("cannot create {} {}: {}", kind.kind, key.name, created.error().message)};
}

Result<> registerWorker(kube::Session& session, const Folder& worker, const Key& secretKey) {
  const auto kubeconfig = net::readFile(worker.kubeconfig());
  if (!kubeconfig) return kubeconfig.error();
  Json secret;
  ensure(secret, "stringData", api::multikueue::kSecretKey) = *kubeconfig;
  if (auto made = createOnManager(session, api::kSecrets, secretKey, secret); !made) return made;
  const Key key{"", secretKey.name};
  Json cluster;
  ensure(cluster, "spec", "clusterSource", "kubeConfig", "location") = secretKey.name;
  if (auto made = createOnManager(session, api::kMultiKueueClusters, key, cluster); !made) {
    return made;
  }
  return waitFor(
      "the manager to reach " + key.name, std::chrono::minutes(2), [&]() -> Result<bool> {
        const auto stored = session.fetch({.resource = api::kMultiKueueClusters, .key = key});
        return stored &&
               api::isConditionTrue(api::read<api::MultiKueueCluster>(*stored).status.conditions,
                                    api::conditions::kActive);
      });
}

}  // namespace

std::vector<Folder> workersOf(const Folder& manager) {
  std::vector<Folder> workers;
  for (int number = 1; number <= kMostWorkers; ++number) {
    if (Folder worker = workerFolder(manager, number); worker.holdsSandbox()) {
      workers.push_back(std::move(worker));
    }
  }
  return workers;
}

Result<> bringWorkersUp(const Folder& manager, const Options& options) {
  Options own = options;
  own.workers = 0;
  own.replicas = 1;
  for (int number = 1; number <= options.workers; ++number) {
    fmt::print(stderr, "Worker {} of {}\n", number, options.workers);
    if (auto started = up(workerFolder(manager, number), own); !started) return started;
  }
  return {};
}

Result<> takeWorkersDown(const Folder& manager) {
  for (const Folder& worker : workersOf(manager)) {
    if (auto ended = down(worker); !ended) return ended;
  }
  return {};
}

Result<> registerWorkers(kube::Session& session, const Folder& manager, const std::string& ns) {
  JsonArray names;
  for (const Folder& worker : workersOf(manager)) {
    const std::string name = worker.root().filename();
    if (auto registered = registerWorker(session, worker, {ns, name}); !registered) {
      return registered;
    }
    names.emplace_back(name);
  }
  if (names.empty()) return {};
  Json config;
  ensure(config, "spec", "clusters") = std::move(names);
  return createOnManager(session, api::kMultiKueueConfigs, {"", "workers"}, config);
}

}  // namespace muster::sandbox
