#include "api/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/names.h"

namespace muster::api {
namespace {

constexpr std::string_view kSpentOpening = "The budget of ";
constexpr std::string_view kSpentClosing = "until the budget is raised, or until ";

std::optional<double> budgetNumber(std::string_view text, double most) {
  double value = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), value);
  if (fault != std::errc() || end != text.end() || !(value >= 0 && value <= most)) return {};
  return value;
}

Error badBudget(const char* annotation, std::string_view reason) {
  return {fmt::format("metadata.annotations[{}]: {}", annotation, reason)};
}

std::string_view withoutBlanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// What all budgets of a ClusterQueue have in common.
Result<Budget> readBudgetTerms(const ObjectMeta& queue) {
  Budget terms{.clusterQueue = queue.key.name};
  if (queue.annotations.contains(annotations::kBudgetPeriod)) {
    const std::string_view name = lookup(queue.annotations, annotations::kBudgetPeriod);
    for (const BudgetPeriod period : {BudgetPeriod::Day, BudgetPeriod::Week}) {
      if (name == nameOf(period)) terms.period = period;
    }
    if (name != nameOf(terms.period)) {
      return badBudget(annotations::kBudgetPeriod, "must be day, week or month");
    }
  }
  if (queue.annotations.contains(annotations::kBudgetWarning)) {
    const auto percent = budgetNumber(lookup(queue.annotations, annotations::kBudgetWarning), 100);
    if (!percent) return badBudget(annotations::kBudgetWarning, "must be a number from 0 to 100");
    terms.warningPercent = *percent;
  }
  return terms;
}

}  // namespace

bool Budget::covers(const Key& local) const {
  return (localQueue.ns.empty() || localQueue.ns == local.ns) &&
         (localQueue.name.empty() || localQueue.name == local.name);
}

Result<std::vector<Budget>> readBudgets(const ObjectMeta& clusterQueue) {
  constexpr double kMostHours = 1e9;
  const Result<Budget> terms = readBudgetTerms(clusterQueue);
  if (!terms) return terms.error();
  std::vector<Budget> budgets;
  if (clusterQueue.annotations.contains(annotations::kBudget)) {
    const auto hours =
        budgetNumber(lookup(clusterQueue.annotations, annotations::kBudget), kMostHours);
    if (!hours)
      return badBudget(annotations::kBudget, "must be a number of GPU-hours, such as 5000");
    budgets.emplace_back(*terms).gpuHours = *hours;
  }
  for (const std::string_view entry :
       splitList(lookup(clusterQueue.annotations, annotations::kLocalBudgets))) {
    if (withoutBlanks(entry).empty()) continue;
    const std::size_t equals = std::min(entry.find('='), entry.size() - 1);
    const std::string_view owner = withoutBlanks(entry.substr(0, equals));
    const std::size_t slash = owner.find('/');
    const bool named = slash != std::string_view::npos;
    const Key key{std::string(owner.substr(0, slash)),
                  std::string(named ? owner.substr(slash + 1) : "")};
    const auto hours = budgetNumber(withoutBlanks(entry.substr(equals + 1)), kMostHours);
    if (!hours || !isDnsLabel(key.ns) || (named && !isDnsSubdomain(key.name))) {
      return badBudget(
          annotations::kLocalBudgets,
          fmt::format(
              "\"{}\" must be NAMESPACE=HOURS or NAMESPACE/QUEUE=HOURS; separate entries by commas",
              entry));
    }
    if (std::ranges::count(budgets, key, &Budget::localQueue) > 0) {
      return badBudget(annotations::kLocalBudgets, fmt::format("names {} twice", owner));
    }
    budgets.emplace_back(*terms).gpuHours = *hours;
    budgets.back().localQueue = key;
  }
  return budgets;
}

const char* nameOf(BudgetPeriod period) {
  return period == BudgetPeriod::Day ? "day" : period == BudgetPeriod::Week ? "week" : "month";
}

std::string ownerOf(const Budget& budget) {
  const auto& [ns, name] = budget.localQueue;
  if (ns.empty()) return "ClusterQueue " + budget.clusterQueue;
  if (name.empty()) return fmt::format("namespace {} in ClusterQueue {}", ns, budget.clusterQueue);
  return fmt::format("LocalQueue {}/{}", ns, name);
}

std::string spentMessage(const Budget& budget, Time periodEnd) {
  return fmt::format("{}{}, {} GPU-hours a {}, is spent. The Workload waits {}{}", kSpentOpening,
                     ownerOf(budget), budget.gpuHours, nameOf(budget.period), kSpentClosing,
                     formatTime(periodEnd));
}

std::optional<Time> budgetHoldEnd(std::string_view waitingMessage) {
  const std::size_t closing = waitingMessage.rfind(kSpentClosing);
  if (!waitingMessage.starts_with(kSpentOpening) || closing == std::string_view::npos) return {};
  const auto end = parseTime(waitingMessage.substr(closing + kSpentClosing.size()));
  return end ? std::optional(*end) : std::nullopt;
}

}  // namespace muster::api
