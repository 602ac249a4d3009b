#include "controllers/metrics/snapshot.h"

#include <algorithm>

#include "controllers/pause.h"
#include "engine/engine.h"

namespace muster::controllers {
namespace {

void snapshotQueues(const ControlPlane& plane, const api::Config& config, MetricsSnapshot& into) {
  const Cluster& cluster = plane.cluster();
  const engine::Engine& engine = plane.engine();
  cluster.clusterQueues.forEach([&](const std::shared_ptr<const api::ClusterQueue>& queue) {
    const std::string& name = queue->metadata.key.name;
    into.clusterQueues.push_back(
        {queue, engine.clusterQueueStatus(name), engine.pendingTotals(name)});
    into.cohorts[queue->spec.cohortName];
  });
  cluster.localQueues.forEach([&](const std::shared_ptr<const api::LocalQueue>& queue) {
    const Key& key = queue->metadata.key;
    into.clusterQueueOf.emplace_hint(into.clusterQueueOf.end(), key, queue->spec.clusterQueue);
    if (!hasMetrics(*queue, config)) return;
    into.localQueues.push_back({queue, engine.localQueueStatus(key), engine.localPendingTotals(key),
                                engine.weightedUsage(key)});
  });
  cluster.cohorts.forEach([&](const std::shared_ptr<const api::Cohort>& cohort) {
    into.cohorts[cohort->metadata.key.name].object = cohort;
    into.cohorts[cohort->spec.parentName];
  });
  into.cohorts.erase("");
  for (auto& [name, cohort] : into.cohorts) cohort.status = engine.cohortStatus(name);
}

}  // namespace

MetricsSnapshot takeSnapshot(const ControlPlane& plane, const api::Config& config) {
  MetricsSnapshot snapshot{.leading = plane.leading(),
                           .paused = pauseOf(plane.cluster(), config).has_value(),
                           .role = leadingRole(config),
                           .queueResources = config.metrics.enableClusterQueueResources,
                           .cohortMetrics = config.gate("MetricsForCohorts"),
                           .unsupportedSettings = config.unsupported.size(),
                           .writer = plane.writer().stats()};
  const Cluster& cluster = plane.cluster();
  Cluster::forEachCache(cluster, [&](const auto& cache) {
    const bool gated = cluster.gated && static_cast<const void*>(&cache) == &cluster.gated->members;
    snapshot.watches.push_back({gated ? "gatedpods" : cache.resource().plural, cache.synced(),
                                cache.healthy(), cache.size(), cache.stats()});
  });
  if (!snapshot.leading) return snapshot;
  snapshotQueues(plane, config, snapshot);
  snapshot.workloads.reserve(cluster.workloads.size());
  cluster.workloads.forEach([&](const WorkloadPtr& each) { snapshot.workloads.push_back(each); });
  return snapshot;
}

const char* leadingRole(const api::Config& config) {
  return config.leaderElection.leaderElect ? "leader" : "standalone";
}

bool hasMetrics(const api::LocalQueue& queue, const api::Config& config) {
  const api::LocalQueueMetrics& wanted = config.metrics.localQueueMetrics;
  return wanted.enable && wanted.localQueueSelector.matches(queue.metadata.labels);
}

std::vector<std::string> cohortLine(
    std::string cohort,
    const std::function<std::shared_ptr<const api::Cohort>(const std::string&)>& find) {
  std::vector<std::string> line;
  while (!cohort.empty()) {
    if (std::ranges::find(line, cohort) != line.end()) return {};
    const auto object = find(cohort);
    line.push_back(std::exchange(cohort, object ? object->spec.parentName : ""));
  }
  return line;
}

}  // namespace muster::controllers
