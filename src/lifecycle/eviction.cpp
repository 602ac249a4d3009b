#include "lifecycle/eviction.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/checks.h"
#include "lifecycle/dispatch.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {
namespace {

bool isDeactivation(const api::Condition* condition) {
  return condition != nullptr && condition->reason.starts_with(reasons::kDeactivated);
}

void countEviction(api::SchedulingStats& stats, const std::string& reason,
                   const std::string& underlyingCause) {
  for (api::EvictionCount& entry : stats.evictions) {
    if (entry.reason == reason && entry.underlyingCause == underlyingCause) {
      entry.count = plusOne(entry.count);
      return;
    }
  }
  stats.evictions.push_back({reason, underlyingCause, 1});
}

void dropReservation(Draft& draft, std::string_view reason, std::string message) {
  draft.status().admission.reset();
  draft.set(api::conditions::kQuotaReserved, false, reason, std::move(message));
}

template <class Queue>
bool isStopped(const Queue* queue) {
  return queue != nullptr && queue->spec.stopPolicy != api::StopPolicy::None;
}

template <class Queue>
void obeyStopPolicy(Draft& draft, const Queue* queue, const char* kind, const char* reason) {
  if (queue == nullptr || !isReserved(draft.status()) || isEvicted(draft.status())) return;
  const std::string& name = queue->metadata.key.name;
  if (isAdmitted(draft.status())) {
    if (queue->spec.stopPolicy == api::StopPolicy::HoldAndDrain) {
      evict(draft, {reason, fmt::format("{} {} is being drained", kind, name)});
    }
  } else if (isStopped(queue) || queue->metadata.deletionTimestamp) {
    dropReservation(
        draft, reasons::kInadmissible,
        fmt::format("{} {} is {}", kind, name, isStopped(queue) ? "stopped" : "being deleted"));
    resetChecks(draft);
  }
}

// Why a Workload that left for `reason` may now come back, if it may.
std::optional<Cause> comeback(const Facts& facts, const api::Condition& left) {
  if (isDeactivation(&left)) return Cause{"Reactivated", "The Workload is active again"};
  if (left.reason == reasons::kClusterQueueStopped) {
    if (isStopped(facts.clusterQueue)) return std::nullopt;
    return Cause{"ClusterQueueRestarted", "The ClusterQueue is no longer stopped"};
  }
  if (left.reason == reasons::kLocalQueueStopped) {
    if (isStopped(facts.localQueue)) return std::nullopt;
    return Cause{"LocalQueueRestarted", "The LocalQueue is no longer stopped"};
  }
  return Cause{"BackoffFinished", "The back-off is over"};
}

}  // namespace

std::int32_t plusOne(std::optional<std::int32_t> count) {
  return count == INT32_MAX ? INT32_MAX : count.value_or(0) + 1;
}

void evict(Draft& draft, const Cause& cause, const std::string& underlyingCause) {
  const bool forCause = cause.reason == reasons::kDeactivated && !underlyingCause.empty();
  const std::string reason = forCause ? reasons::kDeactivatedDueTo + underlyingCause : cause.reason;
  // Retention and the queue's order count from this eviction, not from an earlier one.
  api::removeCondition(draft.status().conditions, api::conditions::kEvicted);
  draft.set(api::conditions::kEvicted, true, reason, cause.message);
  countEviction(draft.status().schedulingStats, cause.reason, underlyingCause);
  resetChecks(draft);
  draft.tell("EvictedDueTo" + reason, cause.message);
}

void evictInactive(Draft& draft) {
  api::WorkloadStatus& status = draft.status();
  const api::Condition* target = trueCondition(status, api::conditions::kDeactivationTarget);
  const api::Condition* requeued = trueCondition(status, api::conditions::kRequeued);
  const bool reactivatedSince = !isReserved(status) && requeued != nullptr;
  if (isDeactivation(trueCondition(status, api::conditions::kEvicted)) && !reactivatedSince &&
      target == nullptr) {
    return;
  }
  const Cause why = target == nullptr ? Cause{} : Cause{target->reason, ": " + target->message};
  api::removeCondition(status.conditions, api::conditions::kDeactivationTarget);
  evict(draft, {reasons::kDeactivated, "The Workload is deactivated" + why.message}, why.reason);
  status.requeueState.reset();
  for (api::AdmissionCheckState& check : status.admissionChecks) check.retryCount.reset();
  if (isReserved(status)) return;
  const api::Condition evicted = *trueCondition(status, api::conditions::kEvicted);
  draft.set(api::conditions::kQuotaReserved, false, reasons::kPending, evicted.message);
  draft.set(api::conditions::kRequeued, false, evicted.reason, evicted.message);
}

void obeyStopPolicies(Draft& draft) {
  obeyStopPolicy(draft, draft.facts.localQueue, "LocalQueue", reasons::kLocalQueueStopped);
  obeyStopPolicy(draft, draft.facts.clusterQueue, "ClusterQueue", reasons::kClusterQueueStopped);
}

void release(Draft& draft) {
  const Facts& facts = draft.facts;
  if (!isReserved(draft.status()) || !isEvicted(draft.status()) || !facts.vacated) return;
  // Only its creator knows when a Workload with no job has stopped, unless it was switched off or
  // its job is yet to come from a manager.
  if (!facts.job && facts.workload.spec.active && !isFromAManager(facts.workload.metadata)) return;
  const api::Condition evicted = *trueCondition(draft.status(), api::conditions::kEvicted);
  dropReservation(draft, reasons::kPending, evicted.message);
  const bool atOnce = evicted.reason == reasons::kPreempted ||
                      evicted.reason == reasons::kNodeFailures ||
                      evicted.reason == reasons::kAdmissionWithdrawn;
  draft.set(api::conditions::kRequeued, atOnce, evicted.reason, evicted.message);
}

void endAdmission(Draft& draft) {
  api::WorkloadStatus& status = draft.status();
  if (isReserved(status)) return;
  status.admission.reset();
  status.unhealthyNodes.clear();
  endDispatch(draft);
  const api::Condition* admitted = trueCondition(status, api::conditions::kAdmitted);
  if (admitted == nullptr) return;
  const api::Condition* evicted = trueCondition(status, api::conditions::kEvicted);
  if (evicted != nullptr && evicted->reason.ends_with(reasons::kMaximumExecutionTimeExceeded)) {
    status.accumulatedPastExecutionTimeSeconds.reset();
  } else {
    const auto ran =
        std::chrono::floor<std::chrono::seconds>(draft.now - admitted->lastTransitionTime);
    status.accumulatedPastExecutionTimeSeconds = static_cast<std::int32_t>(std::clamp<std::int64_t>(
        status.accumulatedPastExecutionTimeSeconds.value_or(0) + ran.count(), 0, INT32_MAX));
  }
  draft.set(api::conditions::kAdmitted, false,
            allChecksReady(status) ? "NoReservation" : "NoReservationUnsatisfiedChecks",
            "The Workload holds no quota");
}

void requeue(Draft& draft) {
  api::WorkloadStatus& status = draft.status();
  if (isReserved(status) || !draft.facts.workload.spec.active) return;
  if (auto& state = status.requeueState; state && state->requeueAt) {
    if (!draft.reached(*state->requeueAt)) return;
    state->requeueAt.reset();
    if (!state->count) state.reset();
  }
  const api::Condition* left = api::findCondition(status.conditions, api::conditions::kRequeued);
  if (left == nullptr || left->isTrue()) return;
  if (const auto cause = comeback(draft.facts, *left)) {
    draft.set(api::conditions::kRequeued, true, cause->reason, cause->message);
  }
}

}  // namespace muster::lifecycle
