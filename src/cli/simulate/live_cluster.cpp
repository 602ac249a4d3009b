#include "cli/simulate/live_cluster.h"

#include <algorithm>

#include "cli/cluster_commands.h"
#include "cli/onlooker.h"
#include "controllers/cluster.h"
#include "controllers/topology/site_feed.h"
#include "controllers/workloads/ledger_feed.h"
#include "install/adopted_config.h"

namespace muster::cli {
namespace {

Result<api::Config> configOfInstalled(kube::Session& session) {
  install::Installer installer(session, printProgress);
  const Result<Json> installed = install::trustedConfigMap(installer);
  if (!installed)
    return Error{installed.error().message + "; or give the configuration with --config"};
  if (!installed->is_null()) return install::configIn(*installed);
  printProgress(
      "muster is not installed, so its default configuration applies; --config gives another");
  return api::defaultConfig();
}

template <class T>
void copyByName(const kube::Cache<T>& cache, std::map<std::string, T>& objects) {
  cache.forEach([&](const T& object) { objects[object.metadata.key.name] = object; });
}

// Within one second, the versions of their jobs tell best which came first: a job that waits is
// not written again, and its Workload is.
std::vector<simulate::StoredWorkload> workloadsByArrival(const controllers::Cluster& cluster) {
  std::vector<std::pair<ResourceVersion, simulate::StoredWorkload>> found;
  cluster.workloads.forEach([&](const controllers::WorkloadPtr& workload) {
    const api::OwnerReference* owner = workload->metadata.controller();
    const controllers::JobKind* kind = owner != nullptr ? cluster.kindOf(*owner) : nullptr;
    const controllers::JobPtr job =
        kind != nullptr ? kind->cache.find({workload->metadata.key.ns, owner->name}) : nullptr;
    found.push_back({job ? job->metadata.resourceVersion : workload->metadata.resourceVersion,
                     {workload, job ? job->activeDeadlineSeconds : 0}});
  });
  std::ranges::sort(found, {}, [](const auto& each) {
    const api::ObjectMeta& meta = each.second.workload->metadata;
    return std::tie(meta.creationTimestamp, each.first, meta.key);
  });
  std::vector<simulate::StoredWorkload> stored;
  stored.reserve(found.size());
  for (auto& each : found) stored.push_back(std::move(each.second));
  return stored;
}

}  // namespace

Result<LiveCluster> LiveCluster::read(kube::Session& session, std::optional<api::Config> config) {
  Result<api::Config> chosen = config ? *std::move(config) : configOfInstalled(session);
  if (!chosen) return chosen.error();
  LiveCluster live;
  live.config_ = *std::move(chosen);
  live.onlooker_ = std::make_shared<Onlooker>(session.access(), live.config_);
  if (const auto mirrored = live.onlooker_->mirror(); !mirrored) return mirrored.error();
  live.now_ = wholeSeconds(live.onlooker_->loop.now());
  return live;
}

simulate::Setup LiveCluster::setup(bool withUsage) const {
  const controllers::Cluster& cluster = onlooker_->plane.cluster();
  simulate::Setup setup{.name = "the cluster", .config = config_};
  copyByName(cluster.flavors, setup.flavors);
  copyByName(cluster.topologies, setup.topologies);
  copyByName(cluster.admissionChecks, setup.checks);
  copyByName(cluster.cohorts, setup.cohorts);
  copyByName(cluster.clusterQueues, setup.clusterQueues);
  cluster.localQueues.forEach([&](const api::LocalQueue& queue) {
    api::LocalQueue& copy = setup.localQueues[queue.metadata.key] = queue;
    if (!withUsage) copy.status = {};
  });
  cluster.namespaces.forEach([&](const api::Namespace& ns) {
    setup.namespaces[ns.metadata.key.name] = ns.metadata.labels;
  });
  cluster.workloadPriorityClasses.forEach([&](const api::WorkloadPriorityClass& each) {
    setup.priorities[each.metadata.key.name] = each.value;
  });
  cluster.nodes.forEach(
      [&](const controllers::NodePtr& node) { setup.nodes[node->metadata.key.name] = node; });
  return setup;
}

Result<simulate::Trace> LiveCluster::trace(const simulate::Setup& setup, bool replay,
                                           std::optional<Duration> assumed) const {
  Result<simulate::Trace> trace = simulate::traceOfStored(
      workloadsByArrival(onlooker_->plane.cluster()), setup, {now_, replay, assumed});
  if (!trace) return trace;
  trace->demandOf = [seen = onlooker_](const api::Config& config, const api::Workload& workload) {
    return controllers::demandIn(seen->plane.cluster(), config, workload);
  };
  if (replay) return trace;
  trace->addPods = [seen = onlooker_, now = now_](engine::Engine& engine) {
    controllers::loadSite(seen->plane.cluster(), engine, now);
  };
  return trace;
}

}  // namespace muster::cli
