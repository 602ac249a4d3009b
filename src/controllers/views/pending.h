#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/config.h"
#include "api/workload.h"
#include "controllers/control_plane.h"
#include "engine/types.h"

namespace muster::controllers {

struct PendingQuery {
  // A LocalQueue, or with no namespace a ClusterQueue.
  Key queue;
  std::size_t offset = 0;
  std::size_t limit = 0;
};

struct PendingItem {
  engine::PendingWorkload place;
  std::shared_ptr<const api::Workload> workload;
};

// A page of a queue's waiting Workloads, in order, or nothing if there is no such queue. The caches
// must be synced. Call it on the state thread; the result may then go to any other.
std::optional<std::vector<PendingItem>> pendingPage(const ControlPlane& plane,
                                                    const api::Config& config,
                                                    const PendingQuery& query);

}  // namespace muster::controllers
