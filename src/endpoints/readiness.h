#pragma once

#include <atomic>
#include <functional>

#include "endpoints/router.h"
#include "net/scheduler.h"

namespace muster::endpoints {

// Keeps a replica out of its Service until it can answer every webhook call, and once it stops.
class Readiness {
 public:
  // A list can need this very replica's conversion webhook, so the wait for it is bounded.
  static constexpr Duration kLongestWarmUp = std::chrono::minutes(1);

  explicit Readiness(net::Scheduler& stateLoop) : stateLoop_(stateLoop) {}

  // This must outlive the requests that the router handles.
  void addTo(Router& router) const;
  // `warm` is asked on the state's thread until it holds.
  void await(std::function<bool()> warm);
  void retire();

 private:
  enum class Stage { WarmingUp, Ready, Stopping };

  void look(Instant until);

  net::Scheduler& stateLoop_;
  std::function<bool()> warm_;
  std::atomic<Stage> stage_ = Stage::WarmingUp;
  net::Handle next_;
};

}  // namespace muster::endpoints
