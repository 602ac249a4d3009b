#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "insight/audit/report.h"

namespace muster::controllers {

class Gauges;

// What the last audit found, for /metrics.
struct AuditFigures {
  // Empty while pods cannot be watched, since a stale figure would pass for a true one.
  std::map<Key, insight::QueueReport> queues;
  bool podsFresh = true;
  // Absent without a Prometheus.
  std::optional<bool> metricsFresh;
  int deferred = 0;
  // By ClusterQueue, cause and measure.
  std::map<std::tuple<std::string, std::string, std::string>, std::uint64_t> measures;
};

void addAuditGauges(const AuditFigures& figures, Gauges& gauges);

}  // namespace muster::controllers
