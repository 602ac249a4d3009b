#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/config.h"
#include "endpoints/metrics_api/routes.h"
#include "prometheus/server.h"
#include "rules/file.h"

namespace muster::cli {

// What the settings name outside the configuration file.
struct MetricsInputs {
  rules::Rules ruleSet;
  std::optional<prom::Server> prometheus;
};

// Answers the metrics APIs and judges GPU health, on a thread and with connections of its own, so
// that a large answer from Prometheus delays no admission and no webhook.
class MetricsThread {
 public:
  // The settings must outlive it.
  MetricsThread(const kube::ClusterAccess& access, const api::Settings& settings,
                MetricsInputs inputs);
  ~MetricsThread();

  void addRoutes(endpoints::Router& router, endpoints::Reports& reports,
                 const controllers::ControlPlane& plane);
  // It makes no thread if the settings leave nothing to do.
  void start();
  // Call it before whatever a request's answer goes to is destroyed.
  void stop();

  // These are safe on any thread.
  void lead();
  void setWriteDeadline(Instant deadline);
  std::string exposition() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::cli
