#include "insight/explain/outlook.h"

#include <algorithm>
#include <limits>

#include "api/well_known.h"
#include "engine/requests.h"
#include "lifecycle/state.h"

namespace muster::insight::explain {
namespace {

const Key& keyOfPointer(const WorkloadPtr& workload) {
  return workload->metadata.key;
}

const Uid& jobUidOf(const api::Workload& workload) {
  const api::OwnerReference* job = workload.metadata.controller();
  return job != nullptr ? job->uid : workload.metadata.uid;
}

}  // namespace

Outlook::Outlook(Picture picture, std::function<bool()> outOfTime)
    : picture_(std::move(picture)), outOfTime_(std::move(outOfTime)) {
  for (const auto& job : std::exchange(picture_.jobs, {})) {
    if (job->ending) continue;
    if (job->activeDeadlineSeconds > 0) deadlines_[job->metadata.uid] = job->activeDeadlineSeconds;
    if (!job->suspended && !job->podsReady) unready_.insert(job->metadata.uid);
  }
  std::ranges::sort(picture_.priorityClasses);
  picture_.engine.keepQuiet();
  settle();
}

Outlook Outlook::with(const std::vector<Proposal>& proposals) const {
  Outlook next(picture_, outOfTime_);
  next.deadlines_ = deadlines_;
  next.unready_ = unready_;
  std::uint64_t arrival = std::numeric_limits<std::uint64_t>::max() - proposals.size();
  for (const Proposal& proposal : proposals) {
    const WorkloadPtr& workload = proposal.subject.workload;
    if (!workload) continue;
    std::vector<WorkloadPtr>& all = next.picture_.workloads;
    all.insert(std::ranges::lower_bound(all, workload->metadata.key, {}, keyOfPointer), workload);
    next.deadlines_[jobUidOf(*workload)] = proposal.activeDeadlineSeconds;
    if (!workload->spec.active) continue;
    engine::WorkloadEntry entry = engine::entryOf(*workload, proposal.demand);
    entry.arrival = ++arrival;
    entry.held = proposal.gated;
    next.picture_.engine.setWorkload(entry);
  }
  next.settle();
  return next;
}

// What the engine decides here, the leader is about to decide too.
void Outlook::settle() {
  if (!picture_.pause) picture_.engine.schedule(picture_.now);
}

WorkloadPtr Outlook::find(const Key& key) const {
  const auto found = std::ranges::lower_bound(picture_.workloads, key, {}, keyOfPointer);
  return found != picture_.workloads.end() && keyOfPointer(*found) == key ? *found : nullptr;
}

WorkloadPtr Outlook::find(const Uid& uid) const {
  const auto found = std::ranges::find_if(
      picture_.workloads, [&](const WorkloadPtr& each) { return each->metadata.uid == uid; });
  return found != picture_.workloads.end() ? *found : nullptr;
}

std::string Outlook::clusterQueueOf(const api::Workload& workload) const {
  if (workload.status.admission) return workload.status.admission->clusterQueue;
  const auto local = picture_.localQueues.find({workload.metadata.key.ns, workload.spec.queueName});
  return local != picture_.localQueues.end() ? local->second->spec.clusterQueue : "";
}

const api::QueueRules& Outlook::rulesOf(const std::string& clusterQueue) {
  const auto [rules, added] = rules_.try_emplace(clusterQueue);
  if (!added) return rules->second;
  if (const auto queue = picture_.clusterQueues.find(clusterQueue);
      queue != picture_.clusterQueues.end()) {
    if (auto read = api::readQueueRules(queue->second->metadata)) rules->second = *std::move(read);
  }
  return rules->second;
}

bool Outlook::arePodsReady(const api::Workload& workload) const {
  return !unready_.contains(jobUidOf(workload));
}

const std::vector<engine::PendingWorkload>& Outlook::lineOf(const std::string& clusterQueue) {
  const auto [line, added] = lines_.try_emplace(clusterQueue);
  if (!added) return line->second;
  auto all = picture_.engine.pendingInOrder(clusterQueue, 0, picture_.workloads.size());
  if (all) line->second = *std::move(all);
  return line->second;
}

forecast::RunTime Outlook::runTimeOf(const api::Workload& workload) {
  const auto deadline = deadlines_.find(jobUidOf(workload));
  return forecast::estimateRunTime(
      forecast::runFactsOf(workload, rulesOf(clusterQueueOf(workload)),
                           deadline != deadlines_.end() ? deadline->second : 0, picture_.now),
      picture_.history);
}

std::optional<Time> Outlook::endOf(const api::Workload& workload) {
  if (!lifecycle::mayRun(workload)) return std::nullopt;
  const std::optional<Duration> length = runTimeOf(workload).length;
  if (!length) return std::nullopt;
  const Time admitted =
      lifecycle::trueCondition(workload.status, api::conditions::kAdmitted)->lastTransitionTime;
  return std::max(admitted + *length, picture_.now);
}

// The first question runs the engine only as far as it must. A second shows that more may come.
forecast::StartEstimate Outlook::startOf(const Key& key) {
  const auto known = [&] {
    const auto found = starts_->find(key);
    return found != starts_->end() ? found->second : forecast::StartEstimate();
  };
  if (picture_.pause) return {};
  if (!starts_) {
    estimate(key);
  } else if (!known().start && onlyFor_ != key) {
    estimateAll();
  }
  return known();
}

void Outlook::estimateAll() {
  if (!picture_.pause && (!starts_ || onlyFor_)) estimate(std::nullopt);
}

void Outlook::estimate(std::optional<Key> only) {
  forecast::StartQuestion question{.only = only};
  // A search for each would miss the processor's caches many times over.
  boost::unordered_flat_map<Key, const api::Workload*, std::hash<Key>> byName(
      picture_.workloads.size());
  for (const WorkloadPtr& each : picture_.workloads) byName.emplace(each->metadata.key, each.get());
  question.runTimeOf = [&](const Key& key) {
    const auto found = byName.find(key);
    return found != byName.end() ? runTimeOf(*found->second) : forecast::RunTime();
  };
  question.heldUntil = [this](const Key& key) -> std::optional<Time> {
    const WorkloadPtr workload = find(key);
    if (!workload || !workload->status.requeueState) return std::nullopt;
    return workload->status.requeueState->requeueAt;
  };
  ranOutOfTime_ = false;
  question.outOfTime = [this] { return ranOutOfTime_ = outOfTime_ && outOfTime_(); };
  starts_ = forecast::estimateStarts(picture_.engine, picture_.now, question);
  onlyFor_ = std::move(only);
}

}  // namespace muster::insight::explain
