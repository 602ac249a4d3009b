#pragma once

#include <span>
#include <vector>

#include "api/budget.h"
#include "insight/usage/meter.h"

namespace muster::insight {

enum class BudgetLevel { Within, Warning, Spent };

const char* nameOf(BudgetLevel level);

struct BudgetStanding {
  api::Budget budget;
  Time periodStart;
  Time periodEnd;
  BudgetLevel level = BudgetLevel::Within;
  // Absent where it would tell a tenant what others have used.
  std::optional<double> usedHours;
  // When the level changes, if the same GPUs stay held.
  Time nextChange;
};

// `spans` count from where the records end.
std::vector<BudgetStanding> standingsOf(std::span<const api::Budget> budgets,
                                        const UsageRecords& records, std::span<const Span> spans,
                                        Time now);

// clusterQueue, namespace, localQueue, period, periodStart, periodEnd, gpuHours, warningPercent,
// usedHours (or null) and state.
Json standingJson(const BudgetStanding& standing);
BudgetStanding readStanding(const Json& json);

}  // namespace muster::insight
