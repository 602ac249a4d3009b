#pragma once

#include <optional>

#include "base/json.h"
#include "base/result.h"
#include "base/time.h"

namespace muster::sandbox {

namespace annotations {
inline constexpr const char* kRunTime = "sandbox.muster.dev/run-time";
inline constexpr const char* kExitCode = "sandbox.muster.dev/exit-code";
inline constexpr const char* kReady = "sandbox.muster.dev/ready";
inline constexpr const char* kTerminationTime = "sandbox.muster.dev/termination-time";
// On a Node.
inline constexpr const char* kDead = "sandbox.muster.dev/dead";
inline constexpr const char* kFailed = "sandbox.muster.dev/failed";
}  // namespace annotations

// What a pod's containers pretend to do.
struct PodScript {
  // Absent when they run until the pod is deleted.
  std::optional<Duration> runTime;
  int exitCode = 0;
  bool ready = true;
  // How long they take to stop once the pod is deleted.
  Duration terminationTime{0};

  bool operator==(const PodScript&) const = default;
};

// Reads `sleep` and `exit` in the containers' commands, then the annotations, which win.
Result<PodScript> readScript(const Json& pod);

}  // namespace muster::sandbox
