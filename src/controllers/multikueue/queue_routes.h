#pragma once

#include "controllers/cluster.h"
#include "controllers/published.h"

namespace muster::controllers {

// Tells the webhook which LocalQueues lead to other clusters. Every replica runs one.
class QueueRoutes {
 public:
  QueueRoutes(net::Scheduler& scheduler, Cluster& cluster, Published<DispatchingQueues>& published);
  QueueRoutes(const QueueRoutes&) = delete;
  QueueRoutes& operator=(const QueueRoutes&) = delete;

 private:
  void publish();

  net::Scheduler& scheduler_;
  const Cluster& cluster_;
  Published<DispatchingQueues>& published_;
  bool due_ = false;
  net::Handle timer_;
};

}  // namespace muster::controllers
