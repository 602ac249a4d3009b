#pragma once

#include <array>

// Names that clients and other controllers rely on.
namespace muster::api {

namespace labels {
inline constexpr const char* kQueueName = "kueue.x-k8s.io/queue-name";
inline constexpr const char* kPriorityClass = "kueue.x-k8s.io/priority-class";
inline constexpr const char* kMaxExecTime = "kueue.x-k8s.io/max-exec-time-seconds";
// Also an annotation, which wins.
inline constexpr const char* kPrebuiltWorkload = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr const char* kJobUid = "kueue.x-k8s.io/job-uid";
inline constexpr const char* kPodSet = "kueue.x-k8s.io/podset";
inline constexpr const char* kLocalQueueName = "kueue.x-k8s.io/local-queue-name";
inline constexpr const char* kClusterQueueName = "kueue.x-k8s.io/cluster-queue-name";
}  // namespace labels

namespace annotations {
inline constexpr const char* kWorkload = "kueue.x-k8s.io/workload";
inline constexpr const char* kAdmissionGatedBy = "kueue.x-k8s.io/admission-gated-by";
inline constexpr const char* kStopping = "kueue.x-k8s.io/stopping";
inline constexpr const char* kJobMinParallelism = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr const char* kJobCompletionsEqualParallelism =
    "kueue.x-k8s.io/job-completions-equal-parallelism";
inline constexpr const char* kElasticJob = "kueue.x-k8s.io/elastic-job";
inline constexpr const char* kProvisioningPrefix = "provreq.kueue.x-k8s.io/";
// On a ClusterQueue: durations in Go's notation, and a list separated by commas.
inline constexpr const char* kMinRuntime = "muster.dev/min-runtime-before-preemption";
inline constexpr const char* kDefaultRunTime = "muster.dev/default-run-time";
inline constexpr const char* kLongestRunTime = "muster.dev/longest-run-time";
inline constexpr const char* kAllowedPriorityClasses = "muster.dev/allowed-priority-classes";
// Also on a ClusterQueue: "true" or "false".
inline constexpr const char* kBackfill = "muster.dev/backfill";
}  // namespace annotations

namespace visibility {
inline constexpr const char* kGroup = "visibility.kueue.x-k8s.io";
// The preferred one first.
inline constexpr std::array kVersions{"v1beta2", "v1beta1"};
}  // namespace visibility

namespace conditions {
inline constexpr const char* kActive = "Active";
inline constexpr const char* kQuotaReserved = "QuotaReserved";
inline constexpr const char* kAdmitted = "Admitted";
inline constexpr const char* kPodsReady = "PodsReady";
inline constexpr const char* kEvicted = "Evicted";
inline constexpr const char* kPreempted = "Preempted";
inline constexpr const char* kRequeued = "Requeued";
inline constexpr const char* kDeactivationTarget = "DeactivationTarget";
inline constexpr const char* kFinished = "Finished";
}  // namespace conditions

inline constexpr const char* kResourceInUseFinalizer = "kueue.x-k8s.io/resource-in-use";
inline constexpr const char* kDefaultLocalQueue = "default";
inline constexpr const char* kMainPodSet = "main";
inline constexpr const char* kAdmissionFieldManager = "kueue-admission";
inline constexpr const char* kFieldManager = "kueue";
inline constexpr const char* kJobFieldManager = "kueue-job-controller";

// Where the API server calls muster.
inline constexpr const char* kAdmissionPath = "/admit";
inline constexpr const char* kConversionPath = "/conversion";

}  // namespace muster::api
