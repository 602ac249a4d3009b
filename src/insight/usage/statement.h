#pragma once

#include <set>

#include "insight/usage/budgets.h"

// What one reader may know of usage, and how that travels.
namespace muster::insight {

inline constexpr const char* kUsageResource = "usage";

struct UsageScope {
  // Empty for all.
  std::string ns;
  // Those that the namespace's LocalQueues point to.
  std::set<std::string> clusterQueues;
  // Days, both included.
  Time since;
  Time until = Time::max();
};

struct Statement {
  Time asOf;
  // Give them to summarize(). A day can occur twice.
  std::vector<UsageDay> days;
  std::vector<BudgetStanding> budgets;
  std::vector<std::string> warnings;
};

// The spans count from `spansFrom`.
Statement statementOf(const UsageScope& scope, const UsageRecords& records,
                      std::span<const Span> spans, Time spansFrom,
                      std::span<const api::Budget> budgets, Time now);

std::string statementText(const Statement& statement);
Result<Statement> readStatement(std::string_view text);

}  // namespace muster::insight
