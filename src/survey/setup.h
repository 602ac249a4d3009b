#pragma once

#include <memory>
#include <optional>

#include "api/config.h"
#include "gpu/health.h"
#include "insight/audit/verdict.h"
#include "kube/session.h"
#include "prometheus/server.h"

namespace muster::survey {

// What the flags, the configuration file and the installed settings come to, in that order.
struct AuditSetup {
  // Null for dumps.
  std::unique_ptr<kube::Session> session;
  // Empty for all.
  std::string ns;
  gpu::Accelerators accelerators{};
  insight::Tolerances tolerances;
  Duration idleWindow{0};
  api::GpuHealthSettings health;
  std::optional<prom::Server> prometheus;
  // The user has named it, so its failure is the command's.
  bool prometheusNamed = false;
  std::vector<std::string> warnings;
};

// Both need `setup.prometheus`.
Result<std::shared_ptr<const insight::Activity>> readActivity(const AuditSetup& setup);
// What is wrong with the GPUs of each node.
Result<std::map<std::string, std::string>> readFaults(const AuditSetup& setup);
std::map<std::string, std::string> faultsByHost(const std::vector<gpu::Fault>& faults);

}  // namespace muster::survey
