#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "dashboard/journal.h"
#include "dashboard/telemetry.h"
#include "dashboard/watched_cluster.h"
#include "insight/audit/report.h"

namespace muster::dashboard {

// One viewer's tables for all namespaces or for one. Watches keep the objects current, and the
// audit runs only when a page asks.
class View {
 public:
  // `telemetry` may be null.
  View(net::Scheduler& scheduler, kube::ApiServer& server, WatchedCluster::Get get, std::string ns,
       const survey::AuditSetup& setup, Telemetry* telemetry);

  // See Journal::since.
  std::string changesSince(std::string_view cursor);

  const std::string& ns() const { return ns_; }
  const WatchedCluster& cluster() const { return cluster_; }
  const Picture& picture() const { return picture_; }
  // As of the last changes. Null if there was no such Workload, or the viewer may not see it and
  // its pods.
  const insight::Verdict* verdictOf(const Key& workload) const;

 private:
  void publish(Json status);
  Json status() const;

  net::Scheduler& scheduler_;
  std::string ns_;
  const survey::AuditSetup& setup_;
  Telemetry* telemetry_;
  WatchedCluster cluster_;
  Journal journal_;

  Picture picture_;
  insight::Report report_;
  Json status_;
  std::uint64_t telemetryVersion_ = 0;
  Instant restsUntil_ = Instant::min();
  Instant staleAt_ = Instant::min();
};

}  // namespace muster::dashboard
