#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"

// What an administrator says about counting GPU-hours, finding waste and taking it back.
namespace muster::api {

// A window is checked for gaps in four parts, of whole seconds.
inline constexpr Duration kShortestIdleWindow = std::chrono::seconds(4);

// A GPU is idle while it stays below both.
struct IdleLimits {
  double percent = 1;
  double watts = 100;

  bool operator==(const IdleLimits&) const = default;
};

struct AuditSettings {
  // Patterns of resource names. Empty means the built-in ones.
  std::vector<std::string> accelerators;
  Duration grace = std::chrono::minutes(5);
  Duration idleWindow = std::chrono::minutes(30);
  // How often `muster run` audits. Zero turns that off, and with it automatic reclaim.
  Duration interval = std::chrono::seconds(30);
  std::int32_t maxReclaimsPerHour = 20;
};

struct UsageSettings {
  // How often the records are brought up to date while GPUs are held. Zero keeps no records, and
  // so enforces no budget.
  Duration interval = std::chrono::minutes(5);
  std::int32_t retentionDays = 400;
  // The labels of jobs by which usage can be grouped.
  std::vector<std::string> labels;
};

// What the muster.dev/reclaim-* annotations of a ClusterQueue ask for.
struct ReclaimPolicy {
  enum class Action { Report, Requeue, Deactivate };

  // Each kind of waste is left alone if absent.
  std::optional<Duration> strayAfter;
  std::optional<Duration> idleAfter;
  IdleLimits idle;
  Action action = Action::Report;
  bool onlyWhileOthersWait = true;
  // From the warning to the action.
  Duration notice = std::chrono::minutes(10);
  // Shell patterns for NAMESPACE/NAME, of a Workload or its owner.
  std::vector<std::string> exempt;
  // Those of the kinds that never finish which are not merely reported.
  std::vector<std::string> servingKinds;

  bool enabled() const { return strayAfter || idleAfter; }
};

// An error names the annotation.
Result<ReclaimPolicy> readReclaimPolicy(const ObjectMeta& clusterQueue);

}  // namespace muster::api
