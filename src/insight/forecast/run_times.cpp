#include "insight/forecast/run_times.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "api/queues.h"
#include "api/well_known.h"
#include "lifecycle/state.h"

namespace muster::insight::forecast {
namespace {

// For each likeness. Jobs that only share a queue differ too much for one run to say anything.
constexpr std::array<std::size_t, 3> kFewestRuns{1, 1, 3};

// Without the words that hold a digit, which tell one run from the next.
std::string stemOf(std::string_view name) {
  std::string stem;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of("-._"));
    if (word.find_first_of("0123456789") == std::string_view::npos) stem.append(word).append("-");
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return stem;
}

template <class Trait>
std::uint64_t hashOfKind(const Traits& traits, int level, const Trait& trait) {
  return boost::hash_value(std::tie(level, traits.ns, traits.sizeHash, trait)) | 1;
}

std::optional<Time> admissionTime(const api::Workload& workload) {
  const auto* admitted = lifecycle::trueCondition(workload.status, api::conditions::kAdmitted);
  return admitted == nullptr ? std::nullopt : std::optional(admitted->lastTransitionTime);
}

// Pods that are replaced when they fail outlast their own deadline, so the job's comes first.
std::int64_t deadlineOf(const api::Workload& workload, std::int64_t jobDeadlineSeconds) {
  if (jobDeadlineSeconds > 0) return jobDeadlineSeconds;
  std::int64_t longest = 0;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    if (podSet.podTemplate.activeDeadlineSeconds <= 0) return 0;
    longest = std::max(longest, podSet.podTemplate.activeDeadlineSeconds);
  }
  return longest;
}

}  // namespace

std::string describe(const RunTime& runTime) {
  const std::string length = runTime.length ? formatDuration(*runTime.length) : "";
  switch (runTime.basis) {
    case Basis::MaximumExecutionTime: return "its maximum execution time, " + length;
    case Basis::ActiveDeadline: return "its activeDeadlineSeconds, " + length;
    case Basis::History:
      if (runTime.runs == 1) return "one similar run, " + length;
      return fmt::format("the median of {} similar runs, {}", runTime.runs, length);
    case Basis::Unknown: break;
  }
  return "nothing: it has no limit, and no similar job has run for as long";
}

Likeness likenessOf(const Traits& traits) {
  const std::string stem = stemOf(traits.name);
  return {{traits.containersHash == 0 ? 0 : hashOfKind(traits, 0, traits.containersHash),
           stem.empty() ? 0 : hashOfKind(traits, 1, stem),
           hashOfKind(traits, 2, traits.localQueue)}};
}

Likeness likenessOf(const api::Workload& workload) {
  const api::OwnerReference* owner = workload.metadata.controller();
  std::size_t containers = 0;
  std::size_t size = 0;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    boost::hash_combine(containers, podSet.podTemplate.containersHash);
    boost::hash_combine(size, podSet.count);
    if (!podSet.podTemplate.shape) continue;
    for (const api::ContainerShape& container : podSet.podTemplate.shape->containers) {
      for (const ResourceList* list :
           {&container.resources.requests, &container.resources.limits}) {
        for (const auto& [resource, quantity] : *list) {
          boost::hash_combine(size, resource);
          boost::hash_combine(size, quantity.approximate());
        }
      }
    }
  }
  return likenessOf(Traits{.ns = workload.metadata.key.ns,
                           .name = owner != nullptr ? owner->name : workload.metadata.key.name,
                           .localQueue = workload.spec.queueName,
                           .containersHash = containers,
                           .sizeHash = size});
}

const RunHistory::Runs* RunHistory::find(std::uint64_t hash) const {
  for (const auto* kinds : {&recent_, &older_}) {
    if (const auto known = kinds->find(hash); known != kinds->end()) return &known->second;
  }
  return nullptr;
}

void RunHistory::record(const Likeness& likeness, Duration length) {
  const auto seconds = static_cast<std::uint32_t>(std::clamp<std::int64_t>(
      std::chrono::ceil<std::chrono::seconds>(length).count(), 1, INT32_MAX));
  for (const std::uint64_t hash : likeness.hashes) {
    if (hash == 0) continue;
    if (!recent_.contains(hash)) {
      const auto known = older_.extract(hash);
      if (recent_.size() >= kMostKinds / 2) older_ = std::exchange(recent_, {});
      recent_[hash] = known ? known.mapped() : Runs{};
    }
    Runs& runs = recent_[hash];
    runs.seconds[runs.next] = seconds;
    runs.next = static_cast<std::uint8_t>((runs.next + 1) % kRunsKept);
    if (runs.count < kRunsKept) ++runs.count;
  }
}

void RunHistory::note(const api::Workload& workload) {
  const auto* finished = lifecycle::trueCondition(workload.status, api::conditions::kFinished);
  const std::optional<Time> admitted = admissionTime(workload);
  if (finished == nullptr || finished->reason != "Succeeded" || !admitted) return;
  record(likenessOf(workload), finished->lastTransitionTime - *admitted);
}

RunTime RunHistory::estimate(const Likeness& likeness, Duration elapsed) const {
  for (std::size_t level = 0; level < likeness.hashes.size(); ++level) {
    const Runs* runs = find(likeness.hashes[level]);
    if (runs == nullptr || runs->count < kFewestRuns[level]) continue;
    std::array<std::uint32_t, kRunsKept> longer{};
    std::size_t count = 0;
    for (std::size_t i = 0; i < runs->count; ++i) {
      if (std::chrono::seconds(runs->seconds[i]) > elapsed) longer[count++] = runs->seconds[i];
    }
    if (count == 0) continue;
    std::nth_element(longer.begin(), longer.begin() + count / 2, longer.begin() + count);
    return {std::chrono::seconds(longer[count / 2]), Basis::History, count};
  }
  return {};
}

RunFacts runFactsOf(const api::Workload& workload, const api::QueueRules& rules,
                    std::int64_t jobDeadlineSeconds, Time now) {
  RunFacts facts{.limit = rules.runTimeLimit(workload.spec.maximumExecutionTimeSeconds)};
  const std::chrono::seconds used(workload.status.accumulatedPastExecutionTimeSeconds.value_or(0));
  if (facts.limit) facts.limit = std::max(*facts.limit - used, Duration(0));
  if (const std::int64_t seconds = deadlineOf(workload, jobDeadlineSeconds); seconds > 0) {
    facts.activeDeadline = std::chrono::seconds(std::min<std::int64_t>(seconds, INT32_MAX));
  }
  // The rest is only for the history, and would be a good part of a forecast's cost.
  if (facts.limit || facts.activeDeadline) return facts;
  facts.likeness = likenessOf(workload);
  const std::optional<Time> admitted = admissionTime(workload);
  if (admitted && !lifecycle::isEvicted(workload.status)) {
    facts.elapsed = std::max(now - *admitted, Duration(0));
  }
  return facts;
}

RunTime estimateRunTime(const RunFacts& facts, const RunHistory& history) {
  if (facts.limit && (!facts.activeDeadline || *facts.limit <= *facts.activeDeadline)) {
    return {facts.limit, Basis::MaximumExecutionTime};
  }
  if (facts.activeDeadline) return {facts.activeDeadline, Basis::ActiveDeadline};
  return history.estimate(facts.likeness, facts.elapsed);
}

}  // namespace muster::insight::forecast
