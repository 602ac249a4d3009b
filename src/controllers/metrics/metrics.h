#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "api/config.h"
#include "controllers/control_plane.h"
#include "controllers/observer.h"

namespace muster::controllers {

// Kueue's metrics under their own names, and muster's. It lives on the state thread.
class Metrics final : public Observer {
 public:
  // How many requests to muster's own guarded endpoints ended with each HTTP status.
  using Responses = std::map<int, std::uint64_t>;
  // Gives Prometheus's text format. It does the slow part, and may run on any thread.
  using Scrape = std::function<std::string(const Responses&)>;

  Metrics(const net::Scheduler& clock, const ControlPlane& plane, api::Config config);
  ~Metrics() override;

  // Notes the present state.
  Scrape scrape();

  void workloadChanged(const api::Workload* before, const api::Workload* after) override;
  void scheduled(const engine::Decisions& decisions, Duration took) override;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::controllers
