#pragma once

#include <memory>
#include <optional>

#include "api/config.h"
#include "cli/audit/commands.h"
#include "kube/session.h"
#include "prometheus/server.h"

namespace muster::cli {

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

// Runs `work`, unless the input is bad or the cluster cannot be reached.
Outcome withAuditSetup(const AuditArguments& arguments,
                       Outcome (*work)(const AuditArguments&, const AuditSetup&));

// Both need `setup.prometheus`.
Result<std::shared_ptr<const insight::Activity>> readActivity(const AuditSetup& setup);
// What is wrong with the GPUs of each node.
Result<std::map<std::string, std::string>> readFaults(const AuditSetup& setup);

}  // namespace muster::cli
