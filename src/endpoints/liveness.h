#pragma once

#include <atomic>

#include "endpoints/router.h"
#include "net/scheduler.h"

namespace muster::endpoints {

// Fails /healthz when the thread that owns the state is stuck. The other thread would go on
// renewing the Lease, so only a restart lets another replica lead.
class Liveness {
 public:
  // `stateLoop` is that thread's. Its clock is also read by the thread that serves.
  explicit Liveness(net::Scheduler& stateLoop) : stateLoop_(stateLoop) { beat(); }

  // This must outlive the requests that the router handles.
  void addTo(Router& router) const;

 private:
  void beat();

  net::Scheduler& stateLoop_;
  std::atomic<Instant> lastBeat_;
  net::Handle next_;
};

}  // namespace muster::endpoints
