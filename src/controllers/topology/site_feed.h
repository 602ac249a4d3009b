#pragma once

#include <unordered_set>

#include "controllers/runtime/context.h"
#include "controllers/runtime/work_queue.h"
#include "fit/topology/site.h"

namespace muster::controllers {

// Tells the engine of each node, and of each pod on one, once the cluster has a Topology.
class SiteFeed {
 public:
  // `revisit` hears of each Workload that is placed on a node that changes.
  SiteFeed(Context& context, std::function<void(const Key&)> revisit);
  SiteFeed(const SiteFeed&) = delete;
  SiteFeed& operator=(const SiteFeed&) = delete;

  // Gives up on the pods that should have gone by now.
  void reconcileWaiting();

 private:
  std::optional<fit::topology::BoundPod> boundPodOf(const WatchedPodPtr& pod) const;
  void podChanged(const WatchedPodPtr& before, const WatchedPodPtr& after);

  Context& context_;
  // Holds the pods that are being deleted.
  WorkQueue deadlines_;
  std::unordered_set<Uid> overdue_;
};

// The same, once.
void loadSite(const Cluster& cluster, engine::Engine& engine, Time now);

}  // namespace muster::controllers
