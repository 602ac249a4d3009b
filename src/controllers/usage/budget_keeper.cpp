#include "controllers/usage/budget_keeper.h"

#include <algorithm>

#include "net/log.h"

namespace muster::controllers {
namespace {

// Also how late a jump of the clock is noticed.
constexpr Duration kLongestBudgetRest = std::chrono::minutes(1);
constexpr Duration kShortestBudgetRest = std::chrono::seconds(1);

// What a Workload asks of the queue if it wants devices, which may go by the name of a device class
// or be paid for in credits.
std::vector<std::string> deviceResources(const api::ClusterQueue& queue, const api::Config& config,
                                         const gpu::Accelerators& accelerators) {
  std::vector<std::string> names;
  for (const api::ResourceGroup& group : queue.spec.resourceGroups) {
    for (const std::string& name : group.coveredResources) {
      if (accelerators.matches(name)) names.push_back(name);
    }
  }
  for (const api::DeviceClassMapping& mapping : config.resources.deviceClassMappings) {
    names.push_back(mapping.name);
  }
  for (const api::ResourceTransformation& rule : config.resources.transformations) {
    if (!accelerators.matches(rule.input)) continue;
    for (const auto& output : rule.outputs) {
      if (output.first != "cpu" && output.first != "memory") names.push_back(output.first);
    }
  }
  return names;
}

}  // namespace

std::vector<api::Budget> budgetsOf(const Cluster& cluster) {
  std::vector<api::Budget> all;
  cluster.clusterQueues.forEach([&](const api::ClusterQueue& queue) {
    const auto budgets = api::readBudgets(queue.metadata);
    if (budgets) all.insert(all.end(), budgets->begin(), budgets->end());
  });
  return all;
}

void applyBudgets(const std::vector<insight::BudgetStanding>& standings, const Context& context,
                  const gpu::Accelerators& accelerators, engine::Engine& engine) {
  std::multimap<std::string_view, const insight::BudgetStanding*> spent;
  for (const insight::BudgetStanding& standing : standings) {
    if (standing.level == insight::BudgetLevel::Spent)
      spent.emplace(standing.budget.clusterQueue, &standing);
  }
  context.cluster.localQueues.forEach([&](const api::LocalQueue& local) {
    engine::Hold hold;
    for (auto [each, end] = spent.equal_range(local.spec.clusterQueue); each != end; ++each) {
      const insight::BudgetStanding& standing = *each->second;
      if (!standing.budget.covers(local.metadata.key)) continue;
      const auto queue = context.cluster.clusterQueues.find({"", local.spec.clusterQueue});
      hold = {deviceResources(*queue, context.config, accelerators),
              api::spentMessage(standing.budget, standing.periodEnd)};
      break;
    }
    engine.setHold(local.metadata.key, std::move(hold));
  });
}

BudgetKeeper::BudgetKeeper(Context& context, UsageCache& cache, const insight::Meter& meter,
                           const gpu::Accelerators& accelerators)
    : context_(context), cache_(cache), meter_(meter), accelerators_(accelerators) {
  const auto noteEdit = [this](const auto& before, const auto& after) {
    due_ = due_ || !before || !after || before->metadata.generation != after->metadata.generation ||
           before->metadata.annotations != after->metadata.annotations;
  };
  context.cluster.clusterQueues.onChange(noteEdit);
  context.cluster.localQueues.onChange(noteEdit);
  cache.onChange([this](const auto&, const auto&) { noteNewRate(); });
}

void BudgetKeeper::noteNewRate() {
  if (!levels_.empty()) reviewAfter(kShortestBudgetRest);
}

void BudgetKeeper::reconcileWaiting() {
  if (std::exchange(due_, false)) review();
}

void BudgetKeeper::review() {
  const std::vector<api::Budget> budgets = budgetsOf(context_.cluster);
  if (budgets.empty() && levels_.empty()) return;
  const Time now = wholeSeconds(context_.scheduler.now());
  const auto standings = insight::standingsOf(budgets, recordsIn(cache_), meter_.spans(), now);
  applyBudgets(standings, context_, accelerators_, context_.engine);
  auto before = std::exchange(levels_, {});
  Duration rest = kLongestBudgetRest;
  for (const insight::BudgetStanding& standing : standings) {
    const std::pair key(standing.budget.clusterQueue, standing.budget.localQueue);
    levels_[key] = standing.level;
    if (standing.level > before[key]) announce(standing);
    rest = std::min(rest, standing.nextChange - context_.scheduler.now());
  }
  reviewAfter(std::max<Duration>(rest, kShortestBudgetRest / 10));
}

void BudgetKeeper::reviewAfter(Duration delay) {
  const Instant when = context_.scheduler.monotonic() + delay;
  if (when >= nextReview_) return;
  nextReview_ = when;
  timer_ = context_.scheduler.after(delay, [this] {
    nextReview_ = Instant::max();
    due_ = true;
    context_.wake();
  });
}

void BudgetKeeper::announce(const insight::BudgetStanding& standing) {
  const api::Budget& budget = standing.budget;
  const bool spent = standing.level == insight::BudgetLevel::Spent;
  const api::Event event{
      spent ? "BudgetSpent" : "BudgetWarning",
      fmt::format("The budget of {}, {} GPU-hours until {}, is {}", api::ownerOf(budget),
                  budget.gpuHours, formatTime(standing.periodEnd),
                  spent ? "spent: new GPU work waits"
                        : fmt::format("at least {}% used", budget.warningPercent)),
      true};
  log::info("{}", event.message);
  const Cluster& cluster = context_.cluster;
  context_.events.record(api::kClusterQueues,
                         cluster.clusterQueues.find({"", budget.clusterQueue})->metadata, event);
  cluster.localQueues.forEach([&](const api::LocalQueue& local) {
    if (local.spec.clusterQueue == budget.clusterQueue && budget.covers(local.metadata.key)) {
      context_.events.record(api::kLocalQueues, local.metadata, event);
    }
  });
}

}  // namespace muster::controllers
