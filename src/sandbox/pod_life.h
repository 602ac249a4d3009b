#pragma once

#include <optional>

#include "base/json.h"
#include "base/time.h"

namespace muster::sandbox {

// What a kubelet does next about one of its pods.
struct PodStep {
  // A merge patch for the pod's status, or null.
  Json status;
  // The containers have stopped, so the pod's deletion can finish.
  bool remove = false;
  std::optional<Time> lookAgain;
};

// `started` is when the kubelet first saw the pod.
PodStep stepPod(const Json& pod, Time started, Time now);

}  // namespace muster::sandbox
