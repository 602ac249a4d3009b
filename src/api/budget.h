#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"

// Budgets of GPU-hours. All are annotations of a ClusterQueue, which no tenant can edit.
namespace muster::api {

namespace annotations {
inline constexpr const char* kBudget = "muster.dev/budget-gpu-hours";
inline constexpr const char* kLocalBudgets = "muster.dev/local-budgets";
inline constexpr const char* kBudgetPeriod = "muster.dev/budget-period";
inline constexpr const char* kBudgetWarning = "muster.dev/budget-warning-percent";
}  // namespace annotations

// In UTC. A week starts on Monday.
enum class BudgetPeriod { Day, Week, Month };

struct Budget {
  std::string clusterQueue;
  // Without a name it covers the namespace's LocalQueues, and without both the whole ClusterQueue.
  Key localQueue;
  double gpuHours = 0;
  BudgetPeriod period = BudgetPeriod::Month;
  double warningPercent = 80;

  bool covers(const Key& local) const;
  bool operator==(const Budget&) const = default;
};

// An error names the annotation.
Result<std::vector<Budget>> readBudgets(const ObjectMeta& clusterQueue);

const char* nameOf(BudgetPeriod period);
// As in "LocalQueue vision/main".
std::string ownerOf(const Budget& budget);
// The waiting reason of a Workload that a spent budget holds.
std::string spentMessage(const Budget& budget, Time periodEnd);
// For such a reason, when the period turns. Absent for any other.
std::optional<Time> budgetHoldEnd(std::string_view waitingMessage);

}  // namespace muster::api
