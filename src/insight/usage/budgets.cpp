#include "insight/usage/budgets.h"

#include <array>
#include <cmath>

#include "insight/usage/summary.h"

namespace muster::insight {
namespace {

constexpr std::array kLevelNames{"Within", "Warning", "Spent"};

std::pair<Time, Time> periodAround(Time now, api::BudgetPeriod period) {
  namespace chrono = std::chrono;
  const chrono::sys_days today = chrono::floor<chrono::days>(now);
  if (period == api::BudgetPeriod::Day) return {today, today + chrono::days(1)};
  if (period == api::BudgetPeriod::Week) {
    const chrono::sys_days monday = today - (chrono::weekday(today) - chrono::Monday);
    return {monday, monday + chrono::weeks(1)};
  }
  const chrono::year_month_day date(today);
  const chrono::year_month month = date.year() / date.month();
  return {chrono::sys_days(month / 1), chrono::sys_days((month + chrono::months(1)) / 1)};
}

struct Spending {
  double seconds = 0;
  // Held now.
  double devices = 0;
};

using Spendings = std::map<std::pair<std::string, Key>, Spending>;

Spendings spendingsSince(Time start, const UsageRecords& records, std::span<const Span> spans,
                         Time now) {
  Spendings all;
  for (const auto& record : records) {
    if (record->day < start || record->day > now) continue;
    for (const auto& [queues, seconds] : record->totals) all[queues].seconds += seconds;
  }
  const Time from = std::max(start, recordedThrough(records, now));
  for (const Span& span : spans) {
    const std::chrono::duration<double> overlap =
        std::min(span.to, now) - std::max(span.from, from);
    for (const auto& [key, count] : *span.charges) {
      Spending& spending = all[{key.clusterQueue, key.localQueue}];
      spending.seconds += std::max(overlap.count(), 0.0) * static_cast<double>(count);
      if (span.to > now) spending.devices += static_cast<double>(count);
    }
  }
  return all;
}

Spending spendingUnder(const api::Budget& budget, const Spendings& all) {
  Spending sum;
  for (auto each = all.lower_bound({budget.clusterQueue, budget.localQueue});
       each != all.end() && each->first.first == budget.clusterQueue &&
       budget.covers(each->first.second);
       ++each) {
    sum.seconds += each->second.seconds;
    sum.devices += each->second.devices;
  }
  return sum;
}

void judgeSpending(BudgetStanding& standing, const Spending& spent, Time now) {
  const double limit = standing.budget.gpuHours * 3600;
  const double warning = limit * standing.budget.warningPercent / 100;
  standing.usedHours = hoursOf(spent.seconds);
  standing.nextChange = standing.periodEnd;
  if (spent.seconds >= warning) standing.level = BudgetLevel::Warning;
  if (spent.seconds >= limit) standing.level = BudgetLevel::Spent;
  if (standing.level == BudgetLevel::Spent || spent.devices <= 0) return;
  const double next = standing.level == BudgetLevel::Within ? warning : limit;
  const std::chrono::duration<double> left(std::ceil((next - spent.seconds) / spent.devices));
  if (left < standing.periodEnd - now)
    standing.nextChange = now + std::chrono::floor<Duration>(left);
}

double decimalIn(const Json& json) {
  return json.is_double() ? json.get_double() : static_cast<double>(asInteger(json).value_or(0));
}

Time momentIn(const Json& json) {
  const auto time = parseTime(asText(json));
  return time ? *time : Time();
}

}  // namespace

const char* nameOf(BudgetLevel level) {
  return kLevelNames.at(static_cast<std::size_t>(level));
}

std::vector<BudgetStanding> standingsOf(std::span<const api::Budget> budgets,
                                        const UsageRecords& records, std::span<const Span> spans,
                                        Time now) {
  std::map<Time, Spendings> byStart;
  std::vector<BudgetStanding> standings;
  standings.reserve(budgets.size());
  for (const api::Budget& budget : budgets) {
    const auto [start, end] = periodAround(now, budget.period);
    if (!byStart.contains(start)) byStart[start] = spendingsSince(start, records, spans, now);
    standings.push_back({budget, start, end});
    judgeSpending(standings.back(), spendingUnder(budget, byStart[start]), now);
  }
  return standings;
}

Json standingJson(const BudgetStanding& standing) {
  const api::Budget& budget = standing.budget;
  return JsonObject{{"clusterQueue", budget.clusterQueue},
                    {"namespace", budget.localQueue.ns},
                    {"localQueue", budget.localQueue.name},
                    {"period", api::nameOf(budget.period)},
                    {"periodStart", formatTime(standing.periodStart)},
                    {"periodEnd", formatTime(standing.periodEnd)},
                    {"gpuHours", budget.gpuHours},
                    {"warningPercent", budget.warningPercent},
                    {"usedHours", standing.usedHours ? Json(*standing.usedHours) : Json()},
                    {"state", nameOf(standing.level)}};
}

BudgetStanding readStanding(const Json& json) {
  const auto text = [&](const char* name) { return std::string(asText(at(json, name))); };
  BudgetStanding standing{.budget = {.clusterQueue = text("clusterQueue"),
                                     .localQueue = {text("namespace"), text("localQueue")},
                                     .gpuHours = decimalIn(at(json, "gpuHours")),
                                     .warningPercent = decimalIn(at(json, "warningPercent"))},
                          .periodStart = momentIn(at(json, "periodStart")),
                          .periodEnd = momentIn(at(json, "periodEnd"))};
  for (const auto period : {api::BudgetPeriod::Day, api::BudgetPeriod::Week}) {
    if (text("period") == api::nameOf(period)) standing.budget.period = period;
  }
  for (const auto level : {BudgetLevel::Warning, BudgetLevel::Spent}) {
    if (text("state") == nameOf(level)) standing.level = level;
  }
  if (!at(json, "usedHours").is_null()) standing.usedHours = decimalIn(at(json, "usedHours"));
  return standing;
}

}  // namespace muster::insight
