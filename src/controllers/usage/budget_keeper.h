#pragma once

#include <map>

#include "controllers/runtime/context.h"
#include "controllers/usage/recorder.h"
#include "insight/usage/budgets.h"

namespace muster::controllers {

// Those of every ClusterQueue whose annotations can be read. Any other is inactive.
std::vector<api::Budget> budgetsOf(const Cluster& cluster);
// Holds each LocalQueue under a spent budget, and frees the others.
void applyBudgets(const std::vector<insight::BudgetStanding>& standings, const Context& context,
                  const gpu::Accelerators& accelerators, engine::Engine& engine);

// Keeps the leader's holds current, and tells a queue when its budget runs low or out.
class BudgetKeeper {
 public:
  BudgetKeeper(Context& context, UsageCache& cache, const insight::Meter& meter,
               const gpu::Accelerators& accelerators);

  void noteNewRate();
  // Comes before the engine's turn, so that a new LocalQueue is held from the start.
  void reconcileWaiting();

 private:
  void review();
  void reviewAfter(Duration delay);
  void announce(const insight::BudgetStanding& standing);

  Context& context_;
  UsageCache& cache_;
  const insight::Meter& meter_;
  const gpu::Accelerators& accelerators_;
  bool due_ = true;
  Instant nextReview_ = Instant::max();
  // By ClusterQueue and LocalQueue.
  std::map<std::pair<std::string, Key>, insight::BudgetLevel> levels_;
  net::Handle timer_;
};

}  // namespace muster::controllers
