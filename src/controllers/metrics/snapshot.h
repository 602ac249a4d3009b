#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controllers/cluster.h"
#include "controllers/control_plane.h"
#include "engine/types.h"
#include "kube/writer.h"

namespace muster::controllers {

// What the gauges are made from. It shares only immutable objects with the state thread.
struct MetricsSnapshot {
  template <class Object, class Status>
  struct Queue {
    std::shared_ptr<const Object> object;
    // The engine's, which can be ahead of the stored one.
    Status status;
    engine::PendingTotals pending;
    // For a LocalQueue under admission fair sharing.
    std::optional<double> weightedUsage;
  };
  struct Cohort {
    // Null if it is only named by others.
    std::shared_ptr<const api::Cohort> object;
    api::CohortStatus status;
  };
  struct Watch {
    std::string resource;
    bool synced = false;
    bool healthy = false;
    std::size_t objects = 0;
    kube::WatchStats stats;
  };

  bool leading = false;
  bool paused = false;
  std::string role;
  bool queueResources = false;
  bool cohortMetrics = false;
  std::size_t unsupportedSettings = 0;
  std::vector<Watch> watches;
  kube::WriterStats writer;

  // The rest is empty on a standby, so that a sum over replicas counts nothing twice.
  std::vector<Queue<api::ClusterQueue, api::ClusterQueueStatus>> clusterQueues;
  // Those that the configuration selects.
  std::vector<Queue<api::LocalQueue, api::LocalQueueStatus>> localQueues;
  std::map<Key, std::string> clusterQueueOf;
  std::map<std::string, Cohort> cohorts;
  std::vector<WorkloadPtr> workloads;
};

MetricsSnapshot takeSnapshot(const ControlPlane& plane, const api::Config& config);

// The label `replica_role` of a replica that leads.
const char* leadingRole(const api::Config& config);
bool hasMetrics(const api::LocalQueue& queue, const api::Config& config);
// The cohort, then its ancestors. Empty for no cohort, and for one in or under a cycle.
std::vector<std::string> cohortLine(
    std::string cohort,
    const std::function<std::shared_ptr<const api::Cohort>(const std::string&)>& find);

}  // namespace muster::controllers
