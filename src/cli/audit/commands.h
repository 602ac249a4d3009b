#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/command.h"
#include "insight/audit/plan.h"
#include "kube/kubeconfig.h"

namespace muster::cli {

// The parts of an audit, in the order in which they are shown.
enum class View { Strays, Evicted, Idle, Nodes, Unqueued, Workloads, Waiting, Queues, Totals };

// The flags of `audit` and `reclaim`. Empty ones take their defaults.
struct AuditArguments {
  kube::AccessOptions access;
  std::string configFile;
  std::string ns;
  bool allNamespaces = false;
  std::string output = "table";
  std::vector<std::string> accelerators;
  std::string grace;
  std::string prometheusUrl;
  std::string prometheusService;
  std::string idleWindow;
  api::IdleLimits idle;

  // For audit.
  std::vector<std::string> files;
  std::string asOf;
  std::set<View> views;
  bool strict = false;

  // For reclaim.
  std::vector<std::string> names;
  insight::ReclaimOptions reclaim;
  bool yes = false;
};

Outcome auditCommand(const AuditArguments& arguments);
Outcome reclaimCommand(const AuditArguments& arguments);

// The options that say what to survey, and how to judge it.
void addSurveyOptions(Command& command, AuditArguments& arguments);
void declareAudit(Command& root);
void declareReclaim(Command& root);

}  // namespace muster::cli
