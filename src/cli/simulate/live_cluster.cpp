#include "cli/simulate/live_cluster.h"

#include <algorithm>

#include "cli/cluster_commands.h"
#include "cli/onlooker.h"
#include "controllers/cluster.h"
#include "controllers/topology/site_feed.h"
#include "controllers/workloads/demand.h"
#include "install/adopted_config.h"
#include "kube/insight_client.h"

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

// Within one second, the versions of their jobs mostly tell which came first: a job that waits is
// written less often than its Workload.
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

// Empty if no muster answers.
std::map<Key, PlaceInLine> placesInLine(kube::Session& session) {
  std::map<Key, PlaceInLine> places;
  const Result<Json> estimates = kube::fetchEstimates(session, "");
  if (!estimates) return places;
  for (const Json& row : items(at(*estimates, "items"))) {
    if (const auto position = asInteger(at(row, "position"))) {
      places[api::readMetadata(row).key] = {std::string(asText(at(row, "clusterQueue"))),
                                            *position};
    }
  }
  return places;
}

// Only the running muster knows for sure which of one second and one queue came first.
void followLines(std::vector<simulate::StoredWorkload>& stored,
                 const std::map<Key, PlaceInLine>& places) {
  std::map<std::pair<Time, std::string_view>, std::vector<simulate::StoredWorkload*>> ties;
  for (simulate::StoredWorkload& each : stored) {
    const api::ObjectMeta& meta = each.workload->metadata;
    if (const auto place = places.find(meta.key); place != places.end()) {
      ties[{meta.creationTimestamp, place->second.clusterQueue}].push_back(&each);
    }
  }
  for (const auto& [tie, slots] : ties) {
    std::vector<simulate::StoredWorkload> tied;
    tied.reserve(slots.size());
    for (const simulate::StoredWorkload* slot : slots) tied.push_back(*slot);
    std::ranges::sort(tied, {}, [&](const simulate::StoredWorkload& each) {
      return places.at(each.workload->metadata.key).position;
    });
    for (std::size_t i = 0; i < slots.size(); ++i) *slots[i] = std::move(tied[i]);
  }
}

}  // namespace

Result<LiveCluster> LiveCluster::read(kube::Session& session, std::optional<api::Config> config) {
  Result<api::Config> chosen = config ? *std::move(config) : configOfInstalled(session);
  if (!chosen) return chosen.error();
  LiveCluster live;
  live.config_ = *std::move(chosen);
  live.onlooker_ = std::make_shared<Onlooker>(session.access(), live.config_);
  if (const auto mirrored = live.onlooker_->mirror(); !mirrored) return mirrored.error();
  live.places_ = placesInLine(session);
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
  std::vector<simulate::StoredWorkload> stored = workloadsByArrival(onlooker_->plane.cluster());
  followLines(stored, places_);
  Result<simulate::Trace> trace = simulate::traceOfStored(stored, setup, {now_, replay, assumed});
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
