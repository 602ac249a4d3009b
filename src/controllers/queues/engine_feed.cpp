#include "controllers/queues/engine_feed.h"

namespace muster::controllers {
namespace {

// Calls `feed` with each cache of quota objects, and the ways to set and to remove one of them.
template <class Feed>
void forEachQuotaKind(Cluster& cluster, Feed feed) {
  using engine::Engine;
  const auto byName = [&](auto& cache, auto set, void (Engine::*remove)(const std::string&)) {
    feed(cache, std::mem_fn(set),
         [remove](Engine& engine, const Key& key) { (engine.*remove)(key.name); });
  };
  byName(cluster.flavors, &Engine::setFlavor, &Engine::removeFlavor);
  byName(cluster.topologies, &Engine::setTopology, &Engine::removeTopology);
  byName(cluster.admissionChecks, &Engine::setAdmissionCheck, &Engine::removeAdmissionCheck);
  byName(cluster.cohorts, &Engine::setCohort, &Engine::removeCohort);
  byName(cluster.clusterQueues, &Engine::setClusterQueue, &Engine::removeClusterQueue);
  feed(cluster.localQueues, std::mem_fn(&Engine::setLocalQueue),
       std::mem_fn(&Engine::removeLocalQueue));
  feed(
      cluster.namespaces,
      [](Engine& engine, const api::Namespace& ns) {
        engine.setNamespace(ns.metadata.key.name, ns.metadata.labels);
      },
      [](Engine& engine, const Key& key) { engine.removeNamespace(key.name); });
}

}  // namespace

void loadQuotaObjects(Cluster& cluster, engine::Engine& engine) {
  forEachQuotaKind(cluster, [&]<class T>(kube::Cache<T>& cache, auto set, auto /*remove*/) {
    cache.forEach([&](const T& object) { set(engine, object); });
  });
}

void feedQuotaObjects(Context& context) {
  loadQuotaObjects(context.cluster, context.engine);
  forEachQuotaKind(context.cluster, [&context](auto& cache, auto set, auto remove) {
    cache.onChange([&context, set, remove](const auto& before, const auto& after) {
      if (after) {
        set(context.engine, *after);
      } else {
        remove(context.engine, before->metadata.key);
      }
      context.wake();
    });
  });
}

}  // namespace muster::controllers
