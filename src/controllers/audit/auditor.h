#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "controllers/audit/activity_feed.h"
#include "controllers/audit/figures.h"
#include "controllers/audit/owner_book.h"
#include "controllers/runtime/context.h"
#include "insight/audit/warden.h"
#include "lifecycle/advance.h"

namespace muster::controllers {

// Audits at intervals, for the metrics and for the reclaim policies of ClusterQueues. It writes
// only events: the Workload controller carries out its orders.
class Auditor {
 public:
  using Order = std::function<void(const Key&, lifecycle::Reclaim)>;

  // `prometheus` may be null.
  Auditor(Context& context, kube::ApiServer& server, prom::Client* prometheus, Order order);
  Auditor(const Auditor&) = delete;
  Auditor& operator=(const Auditor&) = delete;

  const std::shared_ptr<const AuditFigures>& figures() const { return figures_; }

 private:
  using Rules = std::map<std::string, insight::Warden::Rules>;

  // Only a round that is `confirmed` acts. It has just listed the pods and asked Prometheus.
  void beginRound(bool confirmed);
  void finishRound(bool confirmed);
  void rest();
  bool anyHoldsDevices() const;
  Rules rules() const;
  insight::Evidence evidence();
  void take(const insight::Warden::Measure& measure, AuditFigures& figures);

  Context& context_;
  const api::AuditSettings& settings_;
  gpu::Accelerators accelerators_;
  Order order_;
  // Started once a Workload holds devices. Null for a pod that no verdict can depend on.
  kube::Cache<std::unique_ptr<const insight::PodRecord>> pods_;
  bool watching_ = false;
  bool confirming_ = false;
  std::optional<ActivityFeed> activity_;
  OwnerBook owners_;
  insight::Warden warden_;
  std::shared_ptr<const AuditFigures> figures_ = std::make_shared<const AuditFigures>();
  net::Handle timer_;
};

}  // namespace muster::controllers
