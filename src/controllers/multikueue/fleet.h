#pragma once

#include <map>

#include "controllers/multikueue/worker.h"
#include "controllers/runtime/object_writer.h"
#include "multikueue/activity.h"

namespace muster::controllers {

// The MultiKueueClusters and MultiKueueConfigs, with a connection to each cluster.
class Fleet {
 public:
  // `changed` hears of whatever may concern every Workload.
  Fleet(Context& context, kube::ApiServer& home, WorkerConnector& connector, WorkQueue& workloads,
        std::function<void()> changed);
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // Connects, disconnects and writes the clusters' conditions.
  void reconcileWaiting();
  void setWriteDeadline(Instant deadline);

  bool isKnown() const { return clusters_.synced() && configs_.synced(); }
  const multikueue::Catalog& catalog() const { return catalog_; }
  const std::map<std::string, Worker>& workers() const { return workers_; }
  // For a name that has no worker.
  multikueue::Sight sightOfMissing(const std::string& name) const;

 private:
  void reconcile(const Key& key);

  Context& context_;
  std::function<void()> changed_;
  kube::Cache<api::MultiKueueCluster> clusters_;
  kube::Cache<api::MultiKueueConfig> configs_;
  multikueue::Catalog catalog_;
  WorkQueue queue_;
  ObjectWriter writer_;
  Worker::Surround around_;
  std::map<std::string, Worker> workers_;
  // No cluster has been missing for less long than since then.
  Time lastRemoval_;
};

}  // namespace muster::controllers
