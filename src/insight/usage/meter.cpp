#include "insight/usage/meter.h"

#include <algorithm>

#include "api/submitter.h"
#include "api/well_known.h"
#include "insight/audit/workload_record.h"
#include "lifecycle/state.h"

namespace muster::insight {
namespace {

// An elastic job's next slice takes over from the last one only once it is admitted.
const api::Condition* beginningOf(const api::Workload& workload) {
  const bool replaces =
      workload.metadata.annotations.contains("kueue.x-k8s.io/workload-slice-replacement-for");
  return lifecycle::trueCondition(
      workload.status, replaces ? api::conditions::kAdmitted : api::conditions::kQuotaReserved);
}

}  // namespace

bool mayHoldAfter(const api::Workload& workload, Time time) {
  if (!lifecycle::isReserved(workload.status)) return false;
  const auto* finished = lifecycle::trueCondition(workload.status, api::conditions::kFinished);
  return finished == nullptr || finished->lastTransitionTime > time;
}

std::optional<Stint> stintOf(const api::Workload& workload, const gpu::Accelerators& accelerators,
                             std::span<const std::string> labels) {
  const api::Condition* began =
      lifecycle::isReserved(workload.status) ? beginningOf(workload) : nullptr;
  if (began == nullptr || workload.status.clusterName) return std::nullopt;
  const auto record = recordOf(workload, accelerators);
  if (!record) return std::nullopt;
  const api::ObjectMeta& meta = workload.metadata;
  UsageKey key{.localQueue = {meta.key.ns, record->queue},
               .clusterQueue = record->clusterQueue,
               .submitter = std::string(lookup(meta.annotations, api::annotations::kSubmitter))};
  for (const std::string& label : labels) {
    if (meta.labels.contains(label)) key.labels[label] = lookup(meta.labels, label);
  }
  Stint stint{.start = std::max(began->lastTransitionTime, meta.creationTimestamp)};
  if (const auto* finished =
          lifecycle::trueCondition(workload.status, api::conditions::kFinished)) {
    stint.end = finished->lastTransitionTime;
  }
  for (const auto& [flavor, devices] : record->flavors) {
    key.flavor = flavor;
    for (const auto& [resource, count] : devices) {
      key.resource = resource;
      stint.charges[key] = count;
    }
  }
  if (stint.charges.empty()) return std::nullopt;
  return stint;
}

Time recordedThrough(const UsageRecords& records, Time now) {
  Time through;
  for (const auto& record : records) {
    if (record->day <= now) through = std::max(through, record->through);
  }
  return through;
}

std::optional<UsageDay> firstUse(std::span<const Span> spans, Time from, Time to) {
  Time first = to;
  for (const Span& span : spans) {
    if (span.to > from) first = std::min(first, std::max(span.from, from));
  }
  if (first >= to) return std::nullopt;
  UsageDay use{.day = dayOf(first)};
  const Time end = std::min(to, use.day + kOneDay);
  for (const Span& span : spans) {
    const std::chrono::duration<double> overlap =
        std::min(span.to, end) - std::max(span.from, first);
    if (overlap.count() <= 0) continue;
    for (const auto& [key, count] : *span.charges) {
      const double held = overlap.count() * static_cast<double>(count);
      use.rows[key] += {held, span.load ? held : 0, held * span.load.value_or(0)};
    }
  }
  return use;
}

bool Meter::note(const Key& workload, std::optional<Stint> stint, Time now) {
  Span next{.from = stint ? stint->start : now, .to = Time::max()};
  const auto found = open_.find(workload);
  const bool known = found != open_.end();
  if (known) {
    Open& open = found->second;
    const bool same = stint && stint->start == open.start;
    if (same && !stint->end && stint->charges == *open.span.charges) return false;
    // A watch that was broken can skip from one reservation to the next.
    cut(open.span, same ? stint->end.value_or(now) : std::min(next.from, now));
    next.from = std::max(next.from, open.span.from);
    if (same) next.load = open.span.load;
    open_.erase(found);
  }
  if (!stint) return known;
  next.charges = std::make_shared<const Charges>(std::move(stint->charges));
  if (stint->end) {
    cut(next, *stint->end);
  } else {
    open_.emplace(workload, Open{stint->start, std::move(next)});
  }
  return true;
}

void Meter::sample(const Key& workload, std::optional<double> load, Time earliest, Time now) {
  const auto found = open_.find(workload);
  if (found == open_.end()) return;
  Span& span = found->second.span;
  if (!load && !span.load) return;
  cut(span, earliest);
  span.load = load;
  cut(span, now);
}

void Meter::cut(Span& span, Time time) {
  if (time <= span.from) return;
  closed_.push_back({span.charges, span.from, time, span.load});
  span.from = time;
}

void Meter::forgetBefore(Time time) {
  std::erase_if(closed_, [time](const Span& span) { return span.to <= time; });
}

std::vector<Span> Meter::spans() const {
  std::vector<Span> all = closed_;
  for (const auto& entry : open_) all.push_back(entry.second.span);
  return all;
}

std::vector<std::pair<Key, std::int64_t>> Meter::holders() const {
  std::vector<std::pair<Key, std::int64_t>> all;
  all.reserve(open_.size());
  for (const auto& [key, open] : open_) {
    all.emplace_back(key, 0);
    for (const auto& charge : *open.span.charges) all.back().second += charge.second;
  }
  return all;
}

}  // namespace muster::insight
