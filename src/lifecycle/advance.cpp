#include "lifecycle/advance.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/checks.h"
#include "lifecycle/deadlines.h"
#include "lifecycle/dispatch.h"
#include "lifecycle/draft.h"
#include "lifecycle/eviction.h"
#include "lifecycle/last_eviction.h"
#include "lifecycle/placement.h"
#include "lifecycle/skipped_flavors.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {
namespace {

using Action = Step::Action;

constexpr const char* kAdmissionGated = "AdmissionGated";

bool isDoomed(const api::WorkloadStatus& status) {
  return api::isConditionTrue(status.conditions, api::conditions::kDeactivationTarget);
}

// The finalizer keeps the record of the charge for as long as a pod lives.
Action retire(Draft& draft) {
  const Facts& facts = draft.facts;
  const api::ObjectMeta& meta = facts.workload.metadata;
  if (!facts.vacated) return Action::None;
  if (meta.hasFinalizer(api::kResourceInUseFinalizer)) return Action::RemoveFinalizer;
  const auto& keep = facts.config.objectRetentionPolicies.workloads.afterFinished;
  if (meta.deletionTimestamp || !keep) return Action::None;
  const Time finishedAt =
      trueCondition(draft.status(), api::conditions::kFinished)->lastTransitionTime;
  if (!draft.reached(finishedAt + *keep)) return Action::None;
  draft.tell("Deleted", "Deleted " + formatDuration(*keep) + " after it finished");
  return Action::Delete;
}

// Only what muster itself switched off expires; a person's choice stands.
Action expireDeactivated(Draft& draft) {
  const Facts& facts = draft.facts;
  const auto& keep = facts.config.objectRetentionPolicies.workloads.afterDeactivatedByKueue;
  const api::Condition* evicted = trueCondition(draft.status(), api::conditions::kEvicted);
  if (facts.paused || facts.workload.spec.active || !keep || evicted == nullptr ||
      !evicted->reason.starts_with(reasons::kDeactivatedDueTo) ||
      !draft.reached(evicted->lastTransitionTime + *keep)) {
    return Action::None;
  }
  draft.tell("Deleted", "Deleted " + formatDuration(*keep) + " after it was deactivated");
  return facts.job ? Action::DeleteJob : Action::Delete;
}

void reserve(Draft& draft, const api::Admission& admission) {
  api::WorkloadStatus& status = draft.status();
  const Time waitingSince = queuedAt(draft.facts.workload, draft.facts.config);
  status.admission = admission;
  status.resourceRequests.clear();
  const std::string message = "Quota reserved in ClusterQueue " + admission.clusterQueue;
  draft.set(api::conditions::kQuotaReserved, true, api::conditions::kQuotaReserved, message);
  rememberEviction(draft);
  for (const char* type : {api::conditions::kEvicted, api::conditions::kPreempted}) {
    if (const api::Condition* old = trueCondition(status, type)) {
      draft.set(type, false, api::conditions::kQuotaReserved, "Previously: " + old->message);
    }
  }
  draft.tell(api::conditions::kQuotaReserved,
             fmt::format("{} after {}", message,
                         formatDuration(std::max(Duration(0), draft.now - waitingSince))));
}

void admit(Draft& draft) {
  api::WorkloadStatus& status = draft.status();
  if (!isReserved(status) || isAdmitted(status) || isEvicted(status) || isDoomed(status)) return;
  // Without its queue, nobody knows which checks it must pass.
  if (draft.facts.clusterQueue == nullptr || !allChecksReady(status)) {
    if (api::findCondition(status.conditions, api::conditions::kAdmitted) != nullptr) {
      draft.set(api::conditions::kAdmitted, false, "UnsatisfiedChecks",
                "Not every admission check is Ready");
    }
    return;
  }
  if (waitsForPlacement(draft)) return;
  const std::string message = "Admitted by ClusterQueue " + status.admission->clusterQueue;
  draft.set(api::conditions::kAdmitted, true, api::conditions::kAdmitted, message);
  draft.tell(api::conditions::kAdmitted, message);
  for (api::AdmissionCheckState& check : status.admissionChecks) check.retryCount.reset();
}

void obeyEngine(Draft& draft) {
  const Verdicts& verdicts = draft.facts.verdicts;
  if (!isReserved(draft.status()) || isEvicted(draft.status())) return;
  if (!verdicts.withdraw.empty()) {
    evict(draft, {reasons::kAdmissionWithdrawn, verdicts.withdraw});
  } else if (const Preemption* by = verdicts.preempt) {
    const std::string message = describePreemption(*by);
    evict(draft, {reasons::kPreempted, message});
    draft.set(api::conditions::kPreempted, true, by->reason, message);
    draft.tell(reasons::kPreempted, message);
  } else if (const Reclaim* order = verdicts.reclaim;
             order != nullptr && order->version == draft.facts.workload.metadata.resourceVersion) {
    if (order->deactivate) {
      draft.set(api::conditions::kDeactivationTarget, true, reasons::kReclaimed, order->message);
    } else {
      evict(draft, {reasons::kReclaimed, "The Workload is requeued: " + order->message});
    }
  }
}

// While quota is held the counts only rise, since what they freed may be in use.
void noteReclaimablePods(Draft& draft) {
  const Facts& facts = draft.facts;
  if (!facts.job || !facts.config.gate("ReclaimablePods")) return;
  auto& stored = draft.status().reclaimablePods;
  if (!isReserved(draft.status())) {
    if (facts.verdicts.admit == nullptr) stored = facts.job->reclaimablePods;
    return;
  }
  // Once it is evicted, what it reports no longer says what its pods hold.
  if (facts.job->restarts) {
    if (!isEvicted(draft.status())) stored = facts.job->reclaimablePods;
    return;
  }
  for (const api::ReclaimablePod& spare : facts.job->reclaimablePods) {
    const auto found = std::ranges::find(stored, spare.name, &api::ReclaimablePod::name);
    if (found == stored.end()) {
      stored.push_back(spare);
    } else {
      found->count = std::max(found->count, spare.count);
    }
  }
}

void noteMissingPods(Draft& draft) {
  constexpr const char* kType = "WaitingForReplacementPods";
  const auto& job = draft.facts.job;
  if (!job || !job->lacksPods) return;
  if (*job->lacksPods) {
    draft.set(kType, true, "PodsFailed", "Some pods of the group must be created again");
  } else if (api::findCondition(draft.status().conditions, kType) != nullptr) {
    draft.set(kType, false, "PodsReady", "No pod of the group is missing");
  }
}

void explainWait(Draft& draft) {
  const Facts& facts = draft.facts;
  if (isReserved(draft.status()) || !facts.workload.spec.active) return;
  const api::Condition* old =
      api::findCondition(draft.status().conditions, api::conditions::kQuotaReserved);
  const bool wasGated = old != nullptr && old->reason == kAdmissionGated;
  if (const auto gates = admissionGates(facts.workload, facts.config); !gates.empty()) {
    const std::string message = fmt::format("Admission is gated by {}", gates);
    if (!wasGated) draft.tell(kAdmissionGated, message);
    draft.set(api::conditions::kQuotaReserved, false, kAdmissionGated, message);
    return;
  }
  const std::optional<Cause>& why = facts.verdicts.wait;
  if (!why) return;
  if (old == nullptr || old->message != why->message) {
    draft.tell(reasons::kPending, why->message, true);
  }
  draft.set(api::conditions::kQuotaReserved, false, why->reason, why->message);
  draft.status().resourceRequests = facts.verdicts.resourceRequests;
}

void noteGateCleared(Draft& draft) {
  const auto gated = [](const api::WorkloadStatus& status) {
    const api::Condition* condition =
        api::findCondition(status.conditions, api::conditions::kQuotaReserved);
    return condition != nullptr && condition->reason == kAdmissionGated;
  };
  if (gated(draft.facts.workload.status) && !gated(draft.status())) {
    draft.tell("AdmissionGateCleared", "No gate holds the Workload back any more");
  }
}

void admitOrEvict(Draft& draft) {
  const Facts& facts = draft.facts;
  if (!facts.workload.spec.active) return evictInactive(draft);
  takeAnswers(draft);
  obeyChecks(draft);
  takeDispatch(draft);
  if (!isDoomed(draft.status())) obeyEngine(draft);
  if (!isDoomed(draft.status())) obeyRelocation(draft);
  if (facts.verdicts.admit != nullptr) reserve(draft, *facts.verdicts.admit);
  obeyStopPolicies(draft);
  listChecks(draft);
  admit(draft);
}

void enforceDeadlines(Draft& draft) {
  if (!isDoomed(draft.status())) enforceRunTime(draft);
  if (!isDoomed(draft.status())) enforcePodsReady(draft);
}

void live(Draft& draft) {
  endAdmission(draft);
  noteReclaimablePods(draft);
  noteMissingPods(draft);
  endSkips(draft);
  if (!draft.facts.paused) admitOrEvict(draft);
  release(draft);
  endAdmission(draft);
  notePodsReady(draft);
  if (!draft.facts.paused) enforceDeadlines(draft);
  requeue(draft);
}

// Whether a change can wait for a write that has more to say.
bool isOnlyBookkeeping(const api::WorkloadStatus& stored, api::WorkloadStatus next) {
  if (stored.admission || next.admission) return false;
  if (api::findCondition(stored.conditions, api::conditions::kPodsReady) == nullptr) {
    api::removeCondition(next.conditions, api::conditions::kPodsReady);
  }
  return next == stored;
}

Action decide(Draft& draft) {
  const Facts& facts = draft.facts;
  const api::Workload& workload = facts.workload;
  if (workload.metadata.deletionTimestamp || isFinished(workload.status)) return retire(draft);
  if (facts.job && facts.job->ending) {
    draft.set(api::conditions::kFinished, true, facts.job->ending->reason,
              facts.job->ending->message);
    return Action::Decide;
  }
  if (workload.spec.active && isDoomed(workload.status)) {
    return facts.paused ? Action::None : Action::Deactivate;
  }

  live(draft);
  const bool decided = !isOnlyBookkeeping(workload.status, draft.status());
  explainWait(draft);
  noteGateCleared(draft);
  if (draft.status() == workload.status) return expireDeactivated(draft);
  if (decided) return Action::Decide;
  const bool explained =
      api::findCondition(draft.status().conditions, api::conditions::kQuotaReserved) != nullptr;
  return explained ? Action::Explain : Action::None;
}

}  // namespace

Step advance(const Facts& facts) {
  Draft draft(facts);
  draft.step.action = decide(draft);
  return std::move(draft.step);
}

}  // namespace muster::lifecycle
