#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

// MultiKueue's names, and its part of the configuration.
namespace muster::api {

namespace multikueue {
// The controller of the admission check, and what `managedBy` says of a job that runs elsewhere.
inline constexpr const char* kController = "kueue.x-k8s.io/multikueue";
// On all that a manager puts on a worker.
inline constexpr const char* kOriginLabel = "kueue.x-k8s.io/multikueue-origin";
// On a StatefulSet or LeaderWorkerSet there: the UID from which its Workloads' names follow.
inline constexpr const char* kOriginUid = "kueue.x-k8s.io/multikueue-origin-uid";
inline constexpr const char* kSecretKey = "kubeconfig";
inline constexpr const char* kAllAtOnce = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once";
inline constexpr const char* kIncremental = "kueue.x-k8s.io/multikueue-dispatcher-incremental";
}  // namespace multikueue

struct IncrementalDispatcher {
  std::int32_t stepSize = 3;
};

struct MultiKueueOptions {
  // Zero leaves on the workers what has no Workload on the manager.
  Duration gcInterval = std::chrono::minutes(1);
  std::string origin = "multikueue";
  Duration workerLostTimeout = std::chrono::minutes(15);
  // Any other name than the two above leaves the nominations to another controller.
  std::string dispatcherName = multikueue::kAllAtOnce;
  IncrementalDispatcher incrementalDispatcherConfig;
};

}  // namespace muster::api
