#include "controllers/usage/accountant.h"

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/state.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

// A write that lands this soon counts from when it was wanted, which spares the records another.
constexpr Duration kPromptWrite = std::chrono::seconds(2);
// After this long, the time since has to be recorded as well.
constexpr Duration kStaleWish = std::chrono::seconds(10);

// Time::max() unless the Workload says that it has no quota.
Time releaseTime(const api::Workload* workload) {
  if (workload == nullptr) return Time::max();
  const auto* quota =
      api::findCondition(workload->status.conditions, api::conditions::kQuotaReserved);
  return quota == nullptr || quota->isTrue() ? Time::max() : quota->lastTransitionTime;
}

insight::UsageRecord readAndReport(const Json& configMap) {
  insight::UsageRecord record = insight::readUsageRecord(configMap);
  if (!record.problem.empty()) {
    log::warning("the ConfigMap {} is not counted or added to until it is mended or deleted: {}",
                 record.key.text(), record.problem);
  }
  return record;
}

}  // namespace

Accountant::Accountant(Context& context, kube::ApiServer& server, prom::Client* prometheus)
    : context_(context),
      settings_(context.config.settings.usage),
      prometheus_(prometheus),
      accelerators_(context.config.settings.audit.accelerators),
      cache_(context.scheduler, server, api::kConfigMaps, readAndReport,
             {.ns = context.config.ns,
              .labelSelector = std::string(insight::kUsageRecordLabel) + "=true",
              .optional = true}) {}

UsageView Accountant::view() const {
  UsageView view{.now = wholeSeconds(context_.scheduler.now()),
                 .records = recordsIn(cache_),
                 .spans = recorder_ ? meter_.spans() : meterFromWorkloads().spans(),
                 .budgets = budgetsOf(context_.cluster),
                 .healthy = cache_.synced() && (!recorder_ || recorder_->healthy())};
  view.spansFrom = countFrom(view.records, settings_, view.now);
  return view;
}

void Accountant::holdSpentQueues(engine::Engine& engine) const {
  if (!budgetsOf(context_.cluster).empty())
    applyBudgets(view().standings(), context_, accelerators_, engine);
}

void Accountant::lead(UsageRecorder::Revisit revisit) {
  meter_ = meterFromWorkloads();
  recorder_.emplace(context_, cache_, meter_, std::move(revisit));
  budgets_.emplace(context_, cache_, meter_, accelerators_);
  if (prometheus_ != nullptr) sampler_.emplace(context_, *prometheus_, meter_);
  context_.cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    follow(before.get(), after.get());
  });
  timer_ = context_.scheduler.after(settings_.interval, [this] { tick(); });
}

bool Accountant::mayErase(const api::Workload& workload, const api::WorkloadStatus* next) {
  const api::WorkloadStatus& stored = workload.status;
  if (next != nullptr && !next->admission == !stored.admission &&
      next->reclaimablePods == stored.reclaimablePods) {
    return true;
  }
  const auto stint = stintOf(workload);
  if (!stint) return true;
  const Key& key = workload.metadata.key;
  const Time now = wholeSeconds(context_.scheduler.now());
  if (!stint->end && now - ending_[key] > kStaleWish) ending_[key] = now;
  const Time end = stint->end ? std::min(*stint->end, now) : ending_[key];
  return end <= stint->start || recorder_->has(end) || !recorder_->await(key);
}

std::optional<insight::Stint> Accountant::stintOf(const api::Workload& workload) const {
  return insight::stintOf(workload, accelerators_, settings_.labels);
}

insight::Meter Accountant::meterFromWorkloads() const {
  const Time now = wholeSeconds(context_.scheduler.now());
  const Time from = countFrom(recordsIn(cache_), settings_, now);
  insight::Meter meter;
  context_.cluster.workloads.forEach([&](const api::Workload& workload) {
    if (insight::mayHoldAfter(workload, from))
      meter.note(workload.metadata.key, stintOf(workload), now);
  });
  return meter;
}

void Accountant::follow(const api::Workload* before, const api::Workload* after) {
  if (before != nullptr && lifecycle::isFinished(before->status)) return;
  const Key& key = (after != nullptr ? after : before)->metadata.key;
  auto stint = after != nullptr ? stintOf(*after) : std::nullopt;
  const bool over = !stint || stint->end;
  Time when = std::min(wholeSeconds(context_.scheduler.now()), releaseTime(after));
  const auto wish = ending_.find(key);
  if (wish != ending_.end() && when - wish->second <= kPromptWrite) when = wish->second;
  const bool changed = meter_.note(key, std::move(stint), when);
  if (changed || over) ending_.erase(key);
  if (!changed) return;
  budgets_->noteNewRate();
  if (over && !recorder_->has(when)) recorder_->flush();
}

void Accountant::tick() {
  timer_ = context_.scheduler.after(settings_.interval, [this] { tick(); });
  if (meter_.empty()) return;
  const Time today = insight::dayOf(context_.scheduler.now());
  const auto spans = meter_.spans();
  const bool dayIsOver =
      insight::firstUse(spans, countFrom(recordsIn(cache_), settings_, today), today).has_value();
  if (dayIsOver || hasPerishable()) recorder_->flush();
}

// Samples are only in memory, and a Workload without the finalizer can go while muster is down.
bool Accountant::hasPerishable() const {
  return sampler_ || std::ranges::any_of(meter_.holders(), [this](const auto& holder) {
           return !context_.cluster.workloads.find(holder.first)
                       ->metadata.hasFinalizer(api::kResourceInUseFinalizer);
         });
}

}  // namespace muster::controllers
