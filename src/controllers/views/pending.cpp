#include "controllers/views/pending.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "controllers/cluster.h"
#include "engine/engine.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

// A standby gets requests too, and runs no engine. This one knows what it takes to order one queue.
engine::Engine standInEngine(const Cluster& cluster, const api::Config& config, const Key& queue) {
  engine::Engine engine(config);
  const auto asked = cluster.localQueues.find(queue);
  const std::string& name = asked ? asked->spec.clusterQueue : queue.name.str();
  if (const auto found = cluster.clusterQueues.find({"", name})) engine.setClusterQueue(*found);

  std::vector<const api::Workload*> waiting;
  std::map<std::string, std::set<std::string>> localsByNamespace;
  cluster.localQueues.forEach([&](const api::LocalQueue& local) {
    if (local.spec.clusterQueue != name) return;
    engine.setLocalQueue(local);
    localsByNamespace[local.metadata.key.ns].insert(local.metadata.key.name);
  });
  for (const auto& [ns, locals] : localsByNamespace) {
    cluster.workloads.forEachIn(ns, [&, &locals = locals](const api::Workload& workload) {
      if (locals.contains(workload.spec.queueName) && lifecycle::isPending(workload)) {
        waiting.push_back(&workload);
      }
    });
  }
  // Ties within a second fall as they would if this replica took over now.
  std::ranges::sort(waiting, {}, [](const api::Workload* workload) {
    return std::tie(workload->metadata.creationTimestamp, workload->metadata.resourceVersion);
  });
  std::uint64_t arrival = 0;
  for (const api::Workload* workload : waiting) {
    engine.setWorkload({.key = workload->metadata.key,
                        .uid = workload->metadata.uid,
                        .localQueue = workload->spec.queueName,
                        .priority = workload->spec.priority.value_or(0),
                        .queuedAt = lifecycle::queuedAt(*workload, config),
                        .arrival = ++arrival,
                        .held = true});
  }
  return engine;
}

std::optional<std::vector<engine::PendingWorkload>> placesIn(const engine::Engine& engine,
                                                             const PendingQuery& query) {
  return query.queue.ns.empty()
             ? engine.pendingInOrder(query.queue.name, query.offset, query.limit)
             : engine.pendingInLocalQueue(query.queue, query.offset, query.limit);
}

}  // namespace

std::optional<std::vector<PendingItem>> pendingPage(const ControlPlane& plane,
                                                    const api::Config& config,
                                                    const PendingQuery& query) {
  const Cluster& cluster = plane.cluster();
  auto places = plane.leading() ? placesIn(plane.engine(), query)
                                : placesIn(standInEngine(cluster, config, query.queue), query);
  if (!places) return std::nullopt;
  std::vector<PendingItem> page;
  page.reserve(places->size());
  for (engine::PendingWorkload& place : *places) {
    // The engine hears of a delete a moment after the cache.
    if (WorkloadPtr workload = cluster.workloads.find(place.key)) {
      page.push_back({std::move(place), std::move(workload)});
    }
  }
  return page;
}

}  // namespace muster::controllers
