#include "controllers/queues/engine_feed.h"

namespace muster::controllers {
namespace {

template <class T, class Set, class Remove>
void feedCache(Context& context, kube::Cache<T>& cache, Set set, Remove remove) {
  cache.forEach([&](const T& object) { set(context.engine, object); });
  cache.onChange([&context, set, remove](const auto& before, const auto& after) {
    if (after) {
      set(context.engine, *after);
    } else {
      remove(context.engine, before->metadata.key);
    }
    context.wake();
  });
}

template <class T>
void feedByName(Context& context, kube::Cache<T>& cache, void (engine::Engine::*set)(const T&),
                void (engine::Engine::*remove)(const std::string&)) {
  feedCache(context, cache, std::mem_fn(set),
            [remove](engine::Engine& engine, const Key& key) { (engine.*remove)(key.name); });
}

}  // namespace

void feedQuotaObjects(Context& context) {
  using engine::Engine;
  Cluster& cluster = context.cluster;
  feedByName(context, cluster.flavors, &Engine::setFlavor, &Engine::removeFlavor);
  feedByName(context, cluster.topologies, &Engine::setTopology, &Engine::removeTopology);
  feedByName(context, cluster.admissionChecks, &Engine::setAdmissionCheck,
             &Engine::removeAdmissionCheck);
  feedByName(context, cluster.cohorts, &Engine::setCohort, &Engine::removeCohort);
  feedByName(context, cluster.clusterQueues, &Engine::setClusterQueue, &Engine::removeClusterQueue);
  feedCache(context, cluster.localQueues, std::mem_fn(&Engine::setLocalQueue),
            std::mem_fn(&Engine::removeLocalQueue));
  feedCache(
      context, cluster.namespaces,
      [](Engine& engine, const api::Namespace& ns) {
        engine.setNamespace(ns.metadata.key.name, ns.metadata.labels);
      },
      [](Engine& engine, const Key& key) { engine.removeNamespace(key.name); });
}

}  // namespace muster::controllers
