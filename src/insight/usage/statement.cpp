#include "insight/usage/statement.h"

#include <fmt/core.h>

#include "api/insight.h"

namespace muster::insight {
namespace {

constexpr const char* kStatementKind = "UsageStatement";

void addVisibleBudgets(Statement& statement, const UsageScope& scope,
                       std::vector<BudgetStanding> standings) {
  for (BudgetStanding& standing : standings) {
    const api::Budget& budget = standing.budget;
    if (!scope.ns.empty() && budget.localQueue.ns != scope.ns) {
      if (!budget.localQueue.ns.empty() || !scope.clusterQueues.contains(budget.clusterQueue))
        continue;
      standing.usedHours.reset();
    }
    statement.budgets.push_back(std::move(standing));
  }
}

}  // namespace

Statement statementOf(const UsageScope& scope, const UsageRecords& records,
                      std::span<const Span> spans, Time spansFrom,
                      std::span<const api::Budget> budgets, Time now) {
  Statement statement{.asOf = now};
  const auto add = [&](UsageDay day) {
    std::erase_if(day.rows, [&](const auto& row) {
      return !scope.ns.empty() && row.first.localQueue.ns != scope.ns;
    });
    if (!day.rows.empty()) statement.days.push_back(std::move(day));
  };
  for (const auto& record : records) {
    if (record->day < scope.since || record->day > scope.until) continue;
    add({record->day, rowsOf(*record, scope.ns)});
    if (record->problem.empty()) continue;
    statement.warnings.push_back(
        fmt::format("the ConfigMap {} is left out: {}", record->key.text(), record->problem));
  }
  Time from = std::max(spansFrom, scope.since);
  while (auto use = firstUse(spans, from, now)) {
    if (use->day > scope.until) break;
    from = use->day + kOneDay;
    add(*std::move(use));
  }
  addVisibleBudgets(statement, scope, standingsOf(budgets, records, spans, now));
  return statement;
}

std::string statementText(const Statement& statement) {
  JsonObject document{{"apiVersion", api::insight::kEstimates.apiVersion()},
                      {"kind", kStatementKind},
                      {"asOf", formatTime(statement.asOf)}};
  document["warnings"] = JsonArray(statement.warnings.begin(), statement.warnings.end());
  JsonArray& budgets = document["budgets"].emplace_array();
  for (const BudgetStanding& standing : statement.budgets)
    budgets.push_back(standingJson(standing));
  JsonArray& days = document["days"].emplace_array();
  for (const UsageDay& day : statement.days) {
    Json& entry = days.emplace_back(JsonObject{{"day", formatDay(day.day)}});
    JsonArray& rows = ensure(entry, "rows").emplace_array();
    for (const auto& [key, sums] : day.rows) rows.push_back(usageRowJson(key, sums));
  }
  return serialize(std::move(document));
}

Result<Statement> readStatement(std::string_view text) {
  const Error unknown{"the answer is not a statement of usage that this version of muster knows"};
  const auto document = parseJson(text);
  if (!document || asText(at(*document, "kind")) != kStatementKind) return unknown;
  const auto asOf = parseTime(asText(at(*document, "asOf")));
  if (!asOf) return unknown;
  Statement statement{.asOf = *asOf};
  for (const Json& entry : items(at(*document, "days"))) {
    const auto day = parseDay(asText(at(entry, "day")));
    if (!day) return unknown;
    statement.days.push_back({*day});
    for (const Json& row : items(at(entry, "rows"))) {
      if (!addUsageRow(statement.days.back().rows, row)) return unknown;
    }
  }
  for (const Json& budget : items(at(*document, "budgets")))
    statement.budgets.push_back(readStanding(budget));
  for (const Json& warning : items(at(*document, "warnings")))
    statement.warnings.emplace_back(asText(warning));
  return statement;
}

}  // namespace muster::insight
