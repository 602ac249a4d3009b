#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/pod_template.h"
#include "api/workload.h"
#include "base/key.h"
#include "base/quantity.h"
#include "base/time.h"

// What goes into the engine and what comes out.
namespace muster::engine {

struct Siting;

struct PodSetDemand {
  std::string name;
  // Less the reclaimable pods.
  std::int32_t count = 0;
  std::optional<std::int32_t> minCount;
  // One pod's requests after all request rules but the one for `pods`.
  ResourceList perPod;
  std::shared_ptr<const api::PodShape> shape;
  // If any are named, it can have no other flavor.
  std::vector<std::string> onlyFlavors;
  // It can have none of these, since it has just failed to get their nodes.
  std::vector<std::string> skippedFlavors;
  // Null if the cluster has no topology and the pod set asks for none.
  std::shared_ptr<const Siting> siting;

  bool operator==(const PodSetDemand&) const = default;
};

struct Demand {
  std::vector<PodSetDemand> podSets;
  // Why no quota could admit it, such as a request above its limit. Empty if there is no reason.
  std::string problem;
  // The problem is that muster cannot read or honour the spec, which makes it Inadmissible.
  bool unsupported = false;

  bool operator==(const Demand&) const = default;
};

// Quota that a Workload holds. It is charged whether or not it fits, or its queue exists.
struct Reservation {
  api::Admission admission;
  // A pod set listed here is charged for no more pods than the entry's demand counts.
  std::vector<api::ReclaimablePod> reclaimablePods;
  Time reservedAt;
  // When its checks had all passed.
  std::optional<Time> admittedAt;
  bool podsReady = false;
  // Evicted, finished or deleted: the quota comes back once its pods are gone.
  bool leaving = false;
  // For a victim, the Workload for which its quota is kept. This is how that survives a restart.
  Uid preemptor;
};

struct WorkloadEntry {
  Key key;
  Uid uid;
  std::string localQueue;
  std::int32_t priority = 0;
  std::string priorityClass;
  // Its place among equal priorities: creation, or an eviction that sends it to the back.
  Time queuedAt;
  // Breaks ties within the second before the UID does, so that a burst keeps its order.
  std::uint64_t arrival = 0;
  std::optional<std::int32_t> maximumExecutionTimeSeconds;
  // What earlier runs have used of its limit.
  std::int32_t pastExecutionTimeSeconds = 0;
  Demand demand;
  std::optional<Reservation> reservation;
  // Counts as pending, but is not considered and gets no waiting reason: it is backing off or
  // gated.
  bool held = false;
};

// The engine has already charged it.
struct Admit {
  Key workload;
  api::Admission admission;
};

// The engine has already marked the victim as leaving.
struct Preempt {
  Key victim;
  Key preemptor;
  // The reason of the Preempted condition, such as InClusterQueue.
  std::string reason;
};

// Keeps a LocalQueue's waiting Workloads out of line, if they ask for one of these resources.
struct Hold {
  std::vector<std::string> resources;
  std::string message;

  bool operator==(const Hold&) const = default;
};

struct WaitingReason {
  // The reason of the QuotaReserved condition: Pending, Inadmissible or Waiting.
  std::string reason;
  // Names the request, queue, flavor, blocking resource and its quota, but no live amount.
  std::string message;

  bool operator==(const WaitingReason&) const = default;
};

// Given once for each waiting Workload, and again only when its cause changes.
struct Wait {
  Key workload;
  std::shared_ptr<const WaitingReason> why;
};

struct Decisions {
  // In the order in which they were made.
  std::vector<Admit> admissions;
  std::vector<Preempt> preemptions;
  std::vector<Wait> waits;
  // When time alone may change a decision.
  std::optional<Time> lookAgain;
};

// The room that a queue with backfill keeps for its first Workload. Users know it as a reservation.
struct Booking {
  Key workload;
  std::string clusterQueue;
  // By then enforced limits have freed the room. Absent if it waits for a Workload with no limit.
  std::optional<Time> start;

  bool operator==(const Booking&) const = default;
};

// The queues whose status may differ since the last call.
struct ChangedQueues {
  std::vector<std::string> clusterQueues;
  std::vector<Key> localQueues;
  std::vector<std::string> cohorts;
};

struct PendingWorkload {
  Key key;
  std::int32_t priority = 0;
  std::string localQueue;
  // Both start at zero.
  std::size_t positionInClusterQueue = 0;
  std::size_t positionInLocalQueue = 0;
};

struct PendingTotals {
  // In line in a StrictFIFO queue, or waiting for quota that is kept for them.
  std::int32_t active = 0;
  // The rest, which wait for a change.
  std::int32_t setAside = 0;
  ResourceList resources;
};

}  // namespace muster::engine
