#include "lifecycle/state.h"

#include <algorithm>

#include "api/well_known.h"

namespace muster::lifecycle {

const api::Condition* trueCondition(const api::WorkloadStatus& status, std::string_view type) {
  const api::Condition* condition = api::findCondition(status.conditions, type);
  return condition != nullptr && condition->isTrue() ? condition : nullptr;
}

bool isReserved(const api::WorkloadStatus& status) {
  return status.admission &&
         api::isConditionTrue(status.conditions, api::conditions::kQuotaReserved);
}

bool isAdmitted(const api::WorkloadStatus& status) {
  return isReserved(status) && api::isConditionTrue(status.conditions, api::conditions::kAdmitted);
}

bool isEvicted(const api::WorkloadStatus& status) {
  return api::isConditionTrue(status.conditions, api::conditions::kEvicted);
}

bool isFinished(const api::WorkloadStatus& status) {
  return api::isConditionTrue(status.conditions, api::conditions::kFinished);
}

bool allChecksReady(const api::WorkloadStatus& status) {
  return std::ranges::all_of(status.admissionChecks, [](const api::AdmissionCheckState& check) {
    return check.state == api::CheckState::Ready;
  });
}

std::string_view admissionGates(const api::Workload& workload, const api::Config& config) {
  const std::string_view gates =
      lookup(workload.metadata.annotations, api::annotations::kAdmissionGatedBy);
  return gates.empty() || !config.gate("AdmissionGatedBy") ? std::string_view() : gates;
}

bool mayRun(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  return isAdmitted(status) && !isEvicted(status) && !isFinished(status) &&
         !workload.metadata.deletionTimestamp;
}

bool isPending(const api::Workload& workload) {
  return !isReserved(workload.status) && workload.spec.active && !isFinished(workload.status) &&
         !workload.metadata.deletionTimestamp;
}

bool isHeld(const api::Workload& workload, const api::Config& config, Time now) {
  const api::WorkloadStatus& status = workload.status;
  const api::Condition* requeued =
      api::findCondition(status.conditions, api::conditions::kRequeued);
  const auto objects = [](const api::AdmissionCheckState& check) {
    return check.state == api::CheckState::Retry || check.state == api::CheckState::Rejected;
  };
  return (requeued != nullptr && !requeued->isTrue()) ||
         (status.requeueState && status.requeueState->requeueAt > now) ||
         api::isConditionTrue(status.conditions, api::conditions::kDeactivationTarget) ||
         std::ranges::any_of(status.admissionChecks, objects) ||
         !admissionGates(workload, config).empty();
}

Time queuedAt(const api::Workload& workload, const api::Config& config) {
  const api::Condition* evicted = trueCondition(workload.status, api::conditions::kEvicted);
  if (evicted == nullptr) return workload.metadata.creationTimestamp;
  const bool keepsPlace =
      config.waitForPodsReady &&
      config.waitForPodsReady->requeuingStrategy.timestamp == api::RequeuingTimestamp::Creation;
  const bool toTheBack = evicted->reason == reasons::kAdmissionCheck ||
                         evicted->reason == reasons::kReclaimed ||
                         (evicted->reason == reasons::kPodsReadyTimeout && !keepsPlace);
  return toTheBack ? evicted->lastTransitionTime : workload.metadata.creationTimestamp;
}

std::string whyStopped(const api::Workload* workload) {
  if (workload == nullptr) return "It has no Workload";
  if (workload->metadata.deletionTimestamp) return "Its Workload is being deleted";
  for (const char* type : {api::conditions::kFinished, api::conditions::kEvicted}) {
    if (const auto* condition = trueCondition(workload->status, type)) {
      return condition->message;
    }
  }
  return mayRun(*workload) ? "It runs more pods than were admitted"
                           : "Its Workload is not admitted";
}

Uid preemptorOf(const api::WorkloadStatus& status) {
  constexpr std::string_view kMark = "(UID: ";
  const api::Condition* preempted = trueCondition(status, api::conditions::kPreempted);
  const auto mark = preempted == nullptr ? std::string::npos : preempted->message.find(kMark);
  if (mark == std::string::npos) return {};
  const std::size_t begin = mark + kMark.size();
  return {preempted->message.substr(begin,
                                    preempted->message.str().find_first_of(",)", begin) - begin)};
}

}  // namespace muster::lifecycle
