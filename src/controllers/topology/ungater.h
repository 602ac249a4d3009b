#pragma once

#include <map>
#include <unordered_map>

#include "controllers/jobs/run_log.h"
#include "controllers/runtime/object_writer.h"
#include "controllers/topology/roster.h"

namespace muster::controllers {

// Pins each pod of a placed Workload to its domain, and lifts the topology gate. It deletes a pod
// that has no node yet and whose domain has been taken away, since a node selector only grows.
class Ungater {
 public:
  // Node selectors by pod.
  using Pins = std::unordered_map<Key, StringMap>;

  Ungater(Context& context, const RunLog& runs);
  Ungater(const Ungater&) = delete;
  Ungater& operator=(const Ungater&) = delete;

  void revisit(const api::Workload& workload);
  void reconcileWaiting();
  // For pods that have the admission gate, and get their domain in the write that lifts it. A pod
  // that is left out must wait.
  Pins pinsFor(const api::Workload& workload, const std::string& podSet,
               const std::vector<Key>& pods);

 private:
  // A place that has been given to a pod whose write may be on its way.
  struct Promise {
    Uid pod;
    std::string podSet;
    StringMap nodeSelector;
  };

  void reconcile(const Key& key);
  // Its placement, and with it its quota, would be kept for ever by pods that can never start.
  void deleteStrandedOrphans(const api::Workload& workload);
  // The promises that still count are kept, and the waiting pods get the places that are left.
  Pins deal(const Key& workload, Roster& roster, const std::vector<WatchedPodPtr>& waiting);
  void withdrawPromises(const Key& workload);

  Context& context_;
  const RunLog& runs_;
  WorkQueue workloads_;
  // Holds the pods whose write has ended.
  WorkQueue pods_;
  ObjectWriter writer_;
  // By Workload and pod.
  std::unordered_map<Key, std::map<Key, Promise>> promises_;
};

}  // namespace muster::controllers
