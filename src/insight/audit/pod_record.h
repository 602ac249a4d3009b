#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/meta.h"
#include "insight/audit/devices.h"

namespace muster::insight {

// What the pods of one pod set have in common. Equal ones are shared.
struct PodRole {
  // Its controller, or else its first owner. For a pod that a Job has left behind, only the UID.
  api::OwnerReference owner;
  // What Kueue's labels and annotations name, or empty.
  std::string workload;
  std::string slice;
  std::string podSet;
  Devices devices;
  bool hasClaims = false;
  // A member of a group that never finishes.
  bool serving = false;
  // It keeps room for one of its Workload's pods.
  bool placeholder = false;

  bool operator==(const PodRole&) const = default;
};

// The little of a pod that an audit keeps.
struct PodRecord {
  enum class Life : std::uint8_t { Gated, Stalled, Running, Succeeded, Failed };

  Key key;
  Uid uid;
  // Never null.
  std::shared_ptr<const PodRole> role;
  std::string node;
  // One word, as kubectl shows it, such as Running, Unschedulable or CrashLoopBackOff.
  std::string status;
  Time created;
  // When it began to run or, if it does not, when it last did or is next due to.
  Time since;
  // The end of its grace period.
  std::optional<Time> deletion;
  // Running means that a container with devices runs, or any container if none has devices.
  Life life = Life::Stalled;

  bool ended() const { return life >= Life::Succeeded; }
  bool live(Time now) const { return !ended() && (!deletion || *deletion > now); }
  // Still there after its grace period.
  bool overdue(Time now) const { return !ended() && !live(now); }
};

// Never fails: it skips what it cannot read.
PodRecord readPodRecord(const Json& pod, const gpu::Accelerators& accelerators);
// How long Kubernetes waits before the next try after this many failures, up to `longest`.
Duration retryPause(std::int64_t failures, Duration longest);

}  // namespace muster::insight
