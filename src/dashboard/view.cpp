#include "dashboard/view.h"

#include <algorithm>

#include "api/insight.h"
#include "dashboard/rows.h"

namespace muster::dashboard {

View::View(net::Scheduler& scheduler, kube::ApiServer& server, WatchedCluster::Get get,
           std::string ns, const survey::AuditSetup& setup, Telemetry* telemetry)
    : scheduler_(scheduler),
      ns_(std::move(ns)),
      setup_(setup),
      telemetry_(telemetry),
      cluster_(scheduler, server, std::move(get), ns_, setup.accelerators),
      journal_(scheduler.random()) {}

std::string View::changesSince(std::string_view cursor) {
  const Standing standing = cluster_.standingOf(api::kWorkloads);
  if (telemetry_ != nullptr && standing == Standing::Live) telemetry_->refresh();
  const Instant now = scheduler_.monotonic();
  Json current = status();
  const bool news = cluster_.changed() || now >= staleAt_ ||
                    (telemetry_ != nullptr && telemetry_->version() != telemetryVersion_);
  if (standing == Standing::Failing) {
    // The last tables stay, since verdicts from objects that no longer change would drift.
    if (current != status_) journal_.amend("status", "", status_ = std::move(current));
  } else if (current != status_ || (news && now >= restsUntil_)) {
    publish(std::move(current));
  }
  return journal_.since(cursor);
}

void View::publish(Json status) {
  constexpr int kRestFactor = 5;
  const Instant began = scheduler_.monotonic();
  report_ = {};
  picture_ = cluster_.picture();
  if (!ns_.empty()) picture_.evidence.podNamespaces = {ns_};
  if (telemetry_ != nullptr) {
    telemetry_->addTo(picture_);
    telemetryVersion_ = telemetry_->version();
  }
  report_ = insight::audit(picture_.evidence, setup_.accelerators, setup_.tolerances);
  putAudit(picture_, report_, journal_);
  putQueues(picture_, setup_.accelerators, journal_);
  putNodes(picture_, report_, journal_);
  journal_.put("status", "", status_ = std::move(status));
  journal_.close();

  const Instant ended = scheduler_.monotonic();
  restsUntil_ = ended + (ended - began) * kRestFactor;
  // A grace period can end with no change to any object.
  staleAt_ = ended + std::clamp<Duration>(setup_.tolerances.grace / 4, std::chrono::seconds(1),
                                          std::chrono::seconds(15));
}

Json View::status() const {
  return JsonObject{{"sources", cluster_.standings()},
                    {"prometheusFailure", telemetry_ ? telemetry_->failure() : ""},
                    {"muster", cluster_.servedVersion(api::insight::kGroup,
                                                      {api::insight::kVersion}) != nullptr}};
}

const insight::Verdict* View::verdictOf(const Key& workload) const {
  // The last report is kept until the page asks for changes, which it need not do.
  for (const api::Resource* kind : {&api::kWorkloads, &api::kPods}) {
    if (cluster_.standingOf(*kind) == Standing::Forbidden) return nullptr;
  }
  const auto found = std::ranges::find_if(
      report_.workloads, [&](const auto& verdict) { return verdict.workload->key == workload; });
  return found == report_.workloads.end() ? nullptr : &*found;
}

}  // namespace muster::dashboard
