#include "lifecycle/deadlines.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/eviction.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {
namespace {

// Null unless the Workload is admitted and staying.
const api::Condition* runningSince(const api::WorkloadStatus& status) {
  if (!isReserved(status) || isEvicted(status)) return nullptr;
  return trueCondition(status, api::conditions::kAdmitted);
}

Duration backoffFor(std::int32_t count, const api::RequeuingStrategy& strategy) {
  const std::int64_t doubled = std::int64_t{strategy.backoffBaseSeconds}
                               << std::clamp(count - 1, 0, 31);
  return std::chrono::seconds(std::min<std::int64_t>(doubled, strategy.backoffMaxSeconds));
}

std::optional<Duration> runTimeLimit(const Facts& facts) {
  api::QueueRules rules;
  if (facts.clusterQueue != nullptr) {
    if (auto read = api::readQueueRules(facts.clusterQueue->metadata)) rules = *std::move(read);
  }
  return rules.runTimeLimit(facts.workload.spec.maximumExecutionTimeSeconds);
}

}  // namespace

void notePodsReady(Draft& draft) {
  const Facts& facts = draft.facts;
  const api::WorkloadStatus& status = draft.status();
  if (!facts.config.waitForPodsReady || !facts.job) return;
  if (isAdmitted(status) && isEvicted(status)) return;
  const api::Condition* old = api::findCondition(status.conditions, api::conditions::kPodsReady);
  const bool wasReady = old != nullptr && old->isTrue();
  const bool recovering = old != nullptr && old->reason == reasons::kWaitForRecovery;
  if (isAdmitted(status) && facts.job->podsReady) {
    if (wasReady) return;
    draft.set(api::conditions::kPodsReady, true, recovering ? "Recovered" : "Started",
              "Every pod is ready or has succeeded");
  } else if (isAdmitted(status) && (wasReady || recovering)) {
    draft.set(api::conditions::kPodsReady, false, reasons::kWaitForRecovery,
              "A pod is no longer ready");
  } else {
    draft.set(api::conditions::kPodsReady, false, reasons::kWaitForStart,
              "Not every pod is ready yet");
  }
}

void enforcePodsReady(Draft& draft) {
  const auto& rule = draft.facts.config.waitForPodsReady;
  api::WorkloadStatus& status = draft.status();
  const api::Condition* admitted = runningSince(status);
  const api::Condition* ready = api::findCondition(status.conditions, api::conditions::kPodsReady);
  if (!rule || admitted == nullptr || (ready != nullptr && ready->isTrue())) return;

  const bool recovering = ready != nullptr && ready->reason == reasons::kWaitForRecovery;
  const std::optional<Duration> timeout = recovering ? rule->recoveryTimeout : rule->timeout;
  const Time since = recovering ? std::max(ready->lastTransitionTime, admitted->lastTransitionTime)
                                : admitted->lastTransitionTime;
  if (!timeout || !draft.reached(since + *timeout)) return;

  const api::RequeuingStrategy& strategy = rule->requeuingStrategy;
  const std::int32_t count = plusOne(status.requeueState.valueOr({}).count);
  if (strategy.backoffLimitCount && count > *strategy.backoffLimitCount) {
    draft.set(api::conditions::kDeactivationTarget, true, "RequeuingLimitExceeded",
              fmt::format("its pods were not ready in time, and its {} retries are used up",
                          *strategy.backoffLimitCount));
    return;
  }
  const Time requeueAt = draft.now + backoffFor(count, strategy);
  status.requeueState = api::RequeueState{count, requeueAt};
  evict(draft,
        {reasons::kPodsReadyTimeout,
         fmt::format("Its pods were not ready within {}; it queues again at {}",
                     formatDuration(*timeout), formatTime(requeueAt))},
        recovering ? reasons::kWaitForRecovery : reasons::kWaitForStart);
}

void enforceRunTime(Draft& draft) {
  const api::Condition* admitted = runningSince(draft.status());
  const auto limit = admitted == nullptr ? std::nullopt : runTimeLimit(draft.facts);
  if (!limit) return;
  const std::chrono::seconds used(draft.status().accumulatedPastExecutionTimeSeconds.value_or(0));
  if (!draft.reached(admitted->lastTransitionTime + *limit - used)) return;
  const std::string message = "it has used up its run time of " + formatDuration(*limit);
  draft.set(api::conditions::kDeactivationTarget, true, reasons::kMaximumExecutionTimeExceeded,
            message);
  draft.tell(reasons::kMaximumExecutionTimeExceeded, "Deactivating the Workload: " + message, true);
}

}  // namespace muster::lifecycle
