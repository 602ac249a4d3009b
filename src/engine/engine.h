#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/checks.h"
#include "api/config.h"
#include "api/flavors.h"
#include "api/queues.h"
#include "engine/types.h"

namespace muster::api {
struct Node;
}

namespace muster::fit::topology {
struct BoundPod;
struct Outage;
}  // namespace muster::fit::topology

namespace muster::engine {

struct State;

// Decides who gets quota. It takes changes in any order and returns decisions with their reasons.
// It has no I/O, clock or threads, and equal input gives equal output. A copy is independent.
//
// Every `set` takes the whole truth about its object; one that changes nothing wakes nobody. The
// const members catch up on earlier changes, so even they must stay on one thread.
class Engine {
 public:
  explicit Engine(const api::Config& config);
  Engine(const Engine& other);
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine other) noexcept;
  ~Engine();

  void setFlavor(const api::ResourceFlavor& flavor);
  void removeFlavor(const std::string& name);
  void setCohort(const api::Cohort& cohort);
  void removeCohort(const std::string& name);
  void setClusterQueue(const api::ClusterQueue& queue);
  void removeClusterQueue(const std::string& name);
  void setLocalQueue(const api::LocalQueue& queue);
  void removeLocalQueue(const Key& key);
  // An empty hold lifts it, as does removing the LocalQueue. An unknown LocalQueue takes none.
  void setHold(const Key& localQueue, Hold hold);
  void setAdmissionCheck(const api::AdmissionCheck& check);
  void removeAdmissionCheck(const std::string& name);
  void setTopology(const api::Topology& topology);
  void removeTopology(const std::string& name);
  void setNamespace(const std::string& name, const StringMap& labels);
  void removeNamespace(const std::string& name);
  // Only flavors with a topology need these. A sign of -1 takes back an equal pod.
  void setNode(std::shared_ptr<const api::Node> node);
  void removeNode(const std::string& name);
  void countPod(const fit::topology::BoundPod& pod, int sign);

  // Also how a decision is confirmed or undone: an admitted Workload that comes back without its
  // reservation waits again, and a victim that comes back without `leaving` stays.
  void setWorkload(const WorkloadEntry& entry);
  void removeWorkload(const Key& key);

  // Whether `schedule` has anything to look at before the last `lookAgain`.
  bool hasWork() const;
  // Admits everything that fits. No Workload is both admitted and preempted in one call.
  Decisions schedule(Time now);
  // For a copy whose waiting reasons and queue status nobody reads: it stops keeping them.
  void keepQuiet();

  // As the last `schedule` left them, by the name of the ClusterQueue.
  std::vector<Booking> bookings() const;

  // Whether charging it on top of what is held would pass a limit.
  bool wouldOvercommit(const api::Admission& admission) const;
  bool holdsQuotaIn(const std::string& clusterQueue) const;
  // The same for the nodes that it names. The Workload must not be in the engine.
  bool wouldOverfill(const Key& key, const Demand& demand, const api::Admission& admission);

  // The next three are for a Workload that holds quota. They charge nothing: `setWorkload` does,
  // with the admission that they return.
  Result<api::Admission> placeDelayed(const Key& key, api::Admission admission) const;
  std::vector<fit::topology::Outage> outagesOf(const Key& key,
                                               const api::Admission& admission) const;
  Result<api::Admission> replaceNodes(const Key& key, api::Admission admission,
                                      const std::vector<fit::topology::Outage>& losses) const;
  std::vector<Key> placedOn(const std::string& node) const;

  ChangedQueues takeChangedQueues();
  // The times of the Active condition are left zero. An unknown name gives an empty status.
  api::ClusterQueueStatus clusterQueueStatus(const std::string& name) const;
  api::LocalQueueStatus localQueueStatus(const Key& key) const;
  api::CohortStatus cohortStatus(const std::string& name) const;
  // What admission fair sharing orders the LocalQueue by, if it does.
  std::optional<double> weightedUsage(const Key& localQueue) const;

  // Waiting Workloads in queue order, or nothing if there is no such queue.
  std::optional<std::vector<PendingWorkload>> pendingInOrder(const std::string& clusterQueue,
                                                             std::size_t offset,
                                                             std::size_t limit) const;
  std::optional<std::vector<PendingWorkload>> pendingInLocalQueue(const Key& localQueue,
                                                                  std::size_t offset,
                                                                  std::size_t limit) const;
  PendingTotals pendingTotals(const std::string& clusterQueue) const;
  PendingTotals localPendingTotals(const Key& localQueue) const;

 private:
  friend class Inquiry;
  friend class Rehearsal;

  std::unique_ptr<State> state_;
};

}  // namespace muster::engine
