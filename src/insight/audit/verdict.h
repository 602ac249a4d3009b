#pragma once

#include <optional>
#include <span>
#include <string>

#include "insight/audit/links.h"

namespace muster::insight {

// Worst first. Unknown is no verdict: it needs what could not be read.
enum class State {
  Stray,
  EvictedHolding,
  Idle,
  Partial,
  Unknown,
  Evicting,
  Starting,
  Provisioning,
  Running,
  Remote,
  Waiting,
  Inactive,
  Finished,
};

const char* nameOf(State state);
inline bool isWaste(State state) {
  return state <= State::Idle;
}

// What the Workload's own conditions suggest where there is no verdict. It is never waste.
State presumedState(const WorkloadRecord& workload);

enum class OwnerState { None, Present, Gone, Unchecked };

struct Tolerances {
  Duration grace = api::AuditSettings().grace;
  api::IdleLimits idle;
};

// It points into the evidence.
struct Verdict {
  const WorkloadRecord* workload = nullptr;
  State state = State::Unknown;
  // For an idle Workload, the start of the window.
  Time since;
  // A sentence for people.
  std::string evidence;
  OwnerState owner = OwnerState::None;
  // Without what the slice that it `replaces` holds already.
  Devices held;
  // Absent where pods or metrics are missing.
  std::optional<Devices> running;
  std::optional<Devices> busy;
  Pods pods;
  const WorkloadRecord* replaces = nullptr;
};

// `loose` are the pods of its namespace that no Workload was found for. `activity` may be null.
Verdict judge(const WorkloadRecord& workload, Pods pods, std::span<const Links::Loose> loose,
              const Evidence& evidence, const Activity* activity, const Tolerances& tolerances);

// A pod that says so from a dead node does not count.
bool runs(const PodRecord& pod, const Evidence& evidence);
// Past its grace period, on a node that is NotReady or gone. Nothing will ever remove it.
bool isStuck(const PodRecord& pod, const Evidence& evidence);
// Those of the pod's `devices` that were active during the window.
Devices busyOf(const PodRecord& pod, const Devices& devices, const Activity& activity,
               const api::IdleLimits& limits);
// "Job/train", or empty.
std::string ownerName(const WorkloadRecord& workload);

}  // namespace muster::insight
