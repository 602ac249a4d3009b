#pragma once

#include <optional>
#include <unordered_map>

#include "controllers/usage/budget_keeper.h"
#include "controllers/usage/load_sampler.h"
#include "controllers/usage/view.h"

namespace muster::controllers {

// Counts GPU time and enforces budgets. What the records lack can always be worked out again from
// the stored Workloads, because muster erases no reservation before its time is recorded.
class Accountant {
 public:
  // `prometheus` may be null.
  Accountant(Context& context, kube::ApiServer& server, prom::Client* prometheus);

  UsageCache& cache() { return cache_; }
  const UsageCache& cache() const { return cache_; }
  // These two work on any replica.
  UsageView view() const;
  void holdSpentQueues(engine::Engine& engine) const;

  // The rest is for the leader.
  void lead(UsageRecorder::Revisit revisit);
  void reconcileWaiting() { budgets_->reconcileWaiting(); }
  // Whether the Workload may get the status `next`, or if that is null be let go. If not, it is
  // revisited.
  bool mayErase(const api::Workload& workload, const api::WorkloadStatus* next);

 private:
  std::optional<insight::Stint> stintOf(const api::Workload& workload) const;
  insight::Meter meterFromWorkloads() const;
  void follow(const api::Workload* before, const api::Workload* after);
  void tick();
  bool hasPerishable() const;

  Context& context_;
  const api::UsageSettings& settings_;
  prom::Client* prometheus_;
  gpu::Accelerators accelerators_;
  UsageCache cache_;
  insight::Meter meter_;
  // When muster first wanted to end or change each reservation.
  std::unordered_map<Key, Time> ending_;
  std::optional<UsageRecorder> recorder_;
  std::optional<LoadSampler> sampler_;
  std::optional<BudgetKeeper> budgets_;
  net::Handle timer_;
};

}  // namespace muster::controllers
