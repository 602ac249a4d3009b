#pragma once

#include <optional>

#include "api/config.h"
#include "api/workload.h"

// Questions about a Workload as it is stored.
namespace muster::lifecycle {

namespace reasons {
inline constexpr const char* kPending = "Pending";
inline constexpr const char* kInadmissible = "Inadmissible";
inline constexpr const char* kPreempted = "Preempted";
inline constexpr const char* kPodsReadyTimeout = "PodsReadyTimeout";
inline constexpr const char* kNodeFailures = "NodeFailures";
inline constexpr const char* kAdmissionCheck = "AdmissionCheck";
inline constexpr const char* kClusterQueueStopped = "ClusterQueueStopped";
inline constexpr const char* kLocalQueueStopped = "LocalQueueStopped";
inline constexpr const char* kDeactivated = "Deactivated";
inline constexpr const char* kDeactivatedDueTo = "DeactivatedDueTo";
inline constexpr const char* kAdmissionWithdrawn = "AdmissionWithdrawn";
inline constexpr const char* kMaximumExecutionTimeExceeded = "MaximumExecutionTimeExceeded";
inline constexpr const char* kReclaimed = "Reclaimed";
inline constexpr const char* kWaitForStart = "WaitForStart";
inline constexpr const char* kWaitForRecovery = "WaitForRecovery";
}  // namespace reasons

// Null unless the condition is True.
const api::Condition* trueCondition(const api::WorkloadStatus& status, std::string_view type);

bool isReserved(const api::WorkloadStatus& status);
bool isAdmitted(const api::WorkloadStatus& status);
bool isEvicted(const api::WorkloadStatus& status);
bool isFinished(const api::WorkloadStatus& status);
bool allChecksReady(const api::WorkloadStatus& status);
// The controllers that still hold it back, or empty.
std::string_view admissionGates(const api::Workload& workload, const api::Config& config);

// Whether its job may be running: admitted, and not on the way out.
bool mayRun(const api::Workload& workload);
// Whether it wants quota and has none.
bool isPending(const api::Workload& workload);
// Whether a pending Workload must sit out: it is backing off, gated or about to be deactivated.
bool isHeld(const api::Workload& workload, const api::Config& config, Time now);
// Its place among those of equal priority.
Time queuedAt(const api::Workload& workload, const api::Config& config);
// Why a job under this Workload, which may be null, must not run.
std::string whyStopped(const api::Workload* workload);
// The Workload that a preempted one makes room for, or empty.
Uid preemptorOf(const api::WorkloadStatus& status);

}  // namespace muster::lifecycle
