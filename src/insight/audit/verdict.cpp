#include "insight/audit/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/plural.h"

namespace muster::insight {
namespace {

using Stage = WorkloadRecord::Stage;

class Judge {
 public:
  Judge(const WorkloadRecord& workload, Pods pods, std::span<const Links::Loose> loose,
        const Evidence& evidence, const Activity* activity, const Tolerances& tolerances)
      : workload_(workload),
        loose_(loose),
        evidence_(evidence),
        activity_(activity),
        tolerances_(tolerances),
        verdict_{.workload = &workload, .since = workload.since, .pods = std::move(pods)} {}

  Verdict decide() && {
    if (workload_.holdsQuota()) verdict_.held = workload_.reserved;
    // Its placeholders do none of its work. Without quota behind them, they show as unqueued.
    const auto placeholders = std::erase_if(verdict_.pods, [&](const PodRecord* pod) {
      return pod->role->placeholder && workload_.holdsQuota();
    });
    if (evidence_.hasPodsOf(workload_.key.ns)) countRunning();
    verdict_.owner = ownerState();
    note(workload_.message);
    if (placeholders > 0) note(fmt::format("placeholder pods: {}", placeholders));
    verdict_.state = state();
    for (const PodRecord* pod : verdict_.pods) {
      if (isStuck(*pod, evidence_)) {
        note(fmt::format("pod {} is stuck on the dead node {}", pod->key.name, pod->node));
      }
    }
    if (isWaste(verdict_.state)) noteObstacles();
    return std::move(verdict_);
  }

 private:
  State state() {
    if (workload_.damaged && workload_.holdsQuota()) return unknown("it was read only in part");
    switch (workload_.stage) {
      case Stage::Waiting: return State::Waiting;
      case Stage::Reserved: return State::Provisioning;
      case Stage::Remote: return State::Remote;
      case Stage::Admitted: return admittedState();
      case Stage::Evicted: return evictedState();
      case Stage::Inactive: return heldByPods() ? evictedState() : State::Inactive;
      case Stage::Finished: break;
    }
    if (heldByPods()) note("it holds its quota for " + census());
    return State::Finished;
  }

  // muster charges a Workload that has stopped until its last pod is gone, and keeps the finalizer
  // for as long.
  bool heldByPods() {
    if (!workload_.hasOwnFinalizer || workload_.reserved.empty()) return false;
    if (!anyPod([&](const PodRecord& pod) { return pod.live(evidence_.now); })) return false;
    verdict_.held = workload_.reserved;
    return true;
  }

  State admittedState() {
    if (!verdict_.running) return unknown("its pods were not read");
    const bool anyRuns = anyPod([&](const PodRecord& pod) { return runs(pod, evidence_); });
    if (anyRuns && covers(*verdict_.running, verdict_.held)) {
      return isIdle() ? State::Idle : State::Running;
    }
    for (const Links::Loose& loose : loose_) {
      if (!mayBelongTo(loose, workload_)) continue;
      return unknown(fmt::format("pod {} may be its own, but its owner {}/{} was not read",
                                 loose.pod->key.name, loose.unread->kind, loose.unread->name));
    }
    note(census());
    const Time lastSign = lastSignOfLife();
    verdict_.since = std::min(lastSign, evidence_.now);
    if (anyRuns) return State::Partial;
    if (lastSign > evidence_.now)
      note("it has until " + formatTime(lastSign) + " to stop or retry");
    return evidence_.now - lastSign >= tolerances_.grace ? State::Stray : State::Starting;
  }

  State evictedState() {
    const bool overdue = evidence_.now - workload_.since >= tolerances_.grace;
    if (!verdict_.running) return overdue ? unknown("its pods were not read") : State::Evicting;
    note(census());
    const bool stopping =
        anyPod([&](const PodRecord& pod) { return pod.deletion && pod.live(evidence_.now); });
    return overdue && !stopping ? State::EvictedHolding : State::Evicting;
  }

  State unknown(std::string_view why) {
    note(fmt::format("no verdict: {}", why));
    verdict_.running.reset();
    verdict_.busy.reset();
    return State::Unknown;
  }

  // When a pod that does not run was last alive, or when its Job is due to replace it.
  Time lastSignOfLife() const {
    constexpr Duration kLongestJobPause = std::chrono::minutes(10);
    Time last = std::max(workload_.since, workload_.unreadySince.value_or(Time()));
    std::int64_t failures = 0;
    Time lastFailure;
    for (const PodRecord* pod : verdict_.pods) {
      if (runs(*pod, evidence_)) continue;
      const NodeRecord* dead =
          pod->life == PodRecord::Life::Running ? evidence_.deadNode(pod->node) : nullptr;
      last = std::max(last, dead ? dead->readyChanged : pod->since);
      if (pod->life != PodRecord::Life::Failed || pod->role->owner.kind != "Job") continue;
      ++failures;
      lastFailure = std::max(lastFailure, pod->since);
    }
    // A Job also counts pods that have been deleted since.
    const OwnerRecord* job = ownerRecord();
    if (job != nullptr && job->failures > failures) {
      failures = job->failures;
      lastFailure = std::max(lastFailure, job->changed);
    }
    return std::max(last, lastFailure + retryPause(failures, kLongestJobPause));
  }

  void countRunning() {
    verdict_.running.emplace();
    if (activity_ != nullptr) verdict_.busy.emplace();
    for (const PodRecord* pod : verdict_.pods) {
      if (!runs(*pod, evidence_)) continue;
      const Devices& devices = chargeOf(*pod);
      add(*verdict_.running, devices);
      if (verdict_.busy) add(*verdict_.busy, busyOf(*pod, devices, *activity_, tolerances_.idle));
    }
  }

  const Devices& chargeOf(const PodRecord& pod) const {
    for (const WorkloadRecord::Charge& charge : workload_.charges) {
      const bool unlabelled =
          pod.role->podSet.empty() && (workload_.podSets == 1 || pod.role->hasClaims);
      if (unlabelled || charge.podSet == pod.role->podSet) return charge.perPod;
    }
    return pod.role->devices;
  }

  bool isIdle() {
    if (activity_ == nullptr || verdict_.held.empty() || !verdict_.busy->empty()) return false;
    for (const PodRecord* pod : verdict_.pods) {
      if (!runs(*pod, evidence_) || chargeOf(*pod).empty()) continue;
      if (const std::string doubt = doubtAbout(*pod); !doubt.empty()) {
        note("use unknown: " + doubt);
        verdict_.busy.reset();
        return false;
      }
    }
    const Duration window = activity_->window;
    verdict_.since = evidence_.now - window;
    note(fmt::format("every GPU stayed below {}% for {}, and below {} W where power is reported",
                     tolerances_.idle.percent, formatDuration(window), tolerances_.idle.watts));
    return true;
  }

  // Empty if every GPU of the pod is idle.
  std::string doubtAbout(const PodRecord& pod) const {
    const Activity& activity = *activity_;
    const auto found = activity.byPod.find(pod.key);
    if (found == activity.byPod.end())
      return fmt::format("pod {} has no GPU metrics", pod.key.name);
    if (evidence_.now - pod.since < activity.window) {
      return fmt::format("pod {} has run for less than {}", pod.key.name,
                         formatDuration(activity.window));
    }
    std::int64_t unreported = 0;
    for (const auto& entry : pod.role->devices.empty() ? chargeOf(pod) : pod.role->devices)
      unreported += entry.second;
    for (const GpuPeaks& gpu : found->second) {
      const Use use = useOf(gpu, activity, tolerances_.idle);
      if (use.kind != Use::Kind::Idle) return use.why.empty() ? gpu.name + " is active" : use.why;
      --unreported;
    }
    return unreported > 0
               ? fmt::format("{} of the GPUs of pod {} have no metrics", unreported, pod.key.name)
               : "";
  }

  // "7 pods Failed, 1 pod Running"
  std::string census() const {
    std::map<std::string, int> counts;
    for (const PodRecord* pod : verdict_.pods) {
      const bool lost = pod->life == PodRecord::Life::Running && !runs(*pod, evidence_);
      ++counts[lost ? "on the dead node " + pod->node : pod->status];
    }
    std::string text;
    for (const auto& [status, count] : counts) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", counted(count, "pod"), status);
    }
    return text.empty() ? "no pods" : text;
  }

  const OwnerRecord* ownerRecord() const {
    if (workload_.owners.empty()) return nullptr;
    const auto found = evidence_.owners.find(workload_.owners.front().uid);
    return found == evidence_.owners.end() ? nullptr : &found->second;
  }

  OwnerState ownerState() const {
    if (workload_.owners.empty()) {
      return workload_.formerOwner.empty() ? OwnerState::None : OwnerState::Gone;
    }
    bool allChecked = true;
    for (const api::OwnerReference& owner : workload_.owners) {
      if (evidence_.owners.contains(owner.uid) ||
          (owner.kind == "Pod" &&
           anyPod([&](const PodRecord& pod) { return pod.uid == owner.uid; }))) {
        return OwnerState::Present;
      }
      allChecked = allChecked && evidence_.complete.contains(GroupKind::of(owner));
    }
    return allChecked && verdict_.running ? OwnerState::Gone : OwnerState::Unchecked;
  }

  void noteObstacles() {
    if (verdict_.owner == OwnerState::Gone) note("its owner is gone");
    if (verdict_.owner == OwnerState::None) note("it has no owner");
    if (workload_.deleted && !workload_.foreignFinalizers.empty()) {
      note(fmt::format("kept by the finalizer {}", fmt::join(workload_.foreignFinalizers, ", ")));
    }
  }

  template <class Test>
  bool anyPod(Test test) const {
    return std::ranges::any_of(verdict_.pods, [&](const PodRecord* pod) { return test(*pod); });
  }

  void note(std::string_view text) {
    if (!verdict_.evidence.empty() && !text.empty()) verdict_.evidence += "; ";
    verdict_.evidence += text;
  }

  const WorkloadRecord& workload_;
  std::span<const Links::Loose> loose_;
  const Evidence& evidence_;
  const Activity* activity_;
  const Tolerances& tolerances_;
  Verdict verdict_;
};

}  // namespace

const char* nameOf(State state) {
  constexpr std::array kNames{"Stray",    "EvictedHolding", "Idle",         "Partial", "Unknown",
                              "Evicting", "Starting",       "Provisioning", "Running", "Remote",
                              "Waiting",  "Inactive",       "Finished"};
  return kNames.at(static_cast<std::size_t>(state));
}

State presumedState(const WorkloadRecord& workload) {
  switch (workload.stage) {
    case Stage::Reserved: return State::Provisioning;
    case Stage::Remote: return State::Remote;
    case Stage::Admitted: return workload.podsReady ? State::Running : State::Starting;
    default: return State::Evicting;
  }
}

Verdict judge(const WorkloadRecord& workload, Pods pods, std::span<const Links::Loose> loose,
              const Evidence& evidence, const Activity* activity, const Tolerances& tolerances) {
  return Judge(workload, std::move(pods), loose, evidence, activity, tolerances).decide();
}

bool runs(const PodRecord& pod, const Evidence& evidence) {
  return pod.life == PodRecord::Life::Running && evidence.deadNode(pod.node) == nullptr;
}

bool isStuck(const PodRecord& pod, const Evidence& evidence) {
  if (!pod.overdue(evidence.now) || pod.node.empty()) return false;
  return evidence.deadNode(pod.node) != nullptr ||
         (evidence.has(api::kNodes) && !evidence.nodes.contains(pod.node));
}

Devices busyOf(const PodRecord& pod, const Devices& devices, const Activity& activity,
               const api::IdleLimits& limits) {
  const auto found = activity.byPod.find(pod.key);
  if (found == activity.byPod.end()) return {};
  std::int64_t left = std::ranges::count_if(found->second, [&](const GpuPeaks& gpu) {
    return useOf(gpu, activity, limits).kind == Use::Kind::Busy;
  });
  Devices busy;
  for (const auto& [resource, count] : devices) {
    add(busy, resource, std::min(left, count));
    left -= count;
  }
  return busy;
}

std::string ownerName(const WorkloadRecord& workload) {
  if (workload.owners.empty()) return {};
  return workload.owners.front().kind + "/" + workload.owners.front().name;
}

}  // namespace muster::insight
