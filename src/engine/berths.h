#pragma once

#include "engine/state.h"

// The room on nodes that goes with a holding or a claim. Quota and nodes are taken together, so
// neither is promised without the other.
namespace muster::engine {

// Null if the admission places nothing.
Berths berthsOf(const State& state, const Demand& demand, const api::Admission& admission);
// For a stored admission. One that lacks the placement which its flavor calls for, as an adopted
// job's does, gets an empty list: its pods alone hold its room, which a preemption then frees.
Berths heldBerths(const State& state, const Demand& demand, const api::Admission& admission);
bool sameBerths(const Berths& one, const Berths& other);
// The pod with the labels and tolerations of the assignment's flavors.
fit::topology::Pod steeredPod(const State& state, const PodSetDemand& podSet,
                              const api::PodSetAssignment& assignment);

// For the parts so far and the next one in this flavor.
Placer placerWith(State& state, const Need& need, Assignment soFar, std::uint16_t flavor);

// Finds free nodes for a Workload that is being admitted, and writes them into the admission.
Berths placeAdmission(State& state, WorkloadId id, const Need& need, const Assignment& assignment,
                      api::Admission& admission);

// These are for a Workload with a claim.
// Keeps nodes for it, and others if those no longer do. Returns false if there are none.
bool claimNodes(State& state, WorkloadId id);
// Whether those are free by now, or any others.
bool hasFreeNodes(State& state, WorkloadId id);

// Sets a claim's nodes aside for as long as it lives.
class WithoutClaimedNodes {
 public:
  WithoutClaimedNodes(State& state, WorkloadId id);
  WithoutClaimedNodes(const WithoutClaimedNodes&) = delete;
  WithoutClaimedNodes& operator=(const WithoutClaimedNodes&) = delete;
  ~WithoutClaimedNodes();

 private:
  fit::topology::Site& site_;
  // Null if it has none.
  const Key* claimant_;
};

// Wakes the queues to which the changes to nodes, pods and placements may matter. A loss of room
// matters only to claims and bookings, and only if it came from outside.
void wakeForNodes(State& state, bool claimsToo, Time now);
// Has the first Workloads of those queues explained again, if `state.reasonsDue` has come.
void refreshNodeReasons(State& state, Time now);

}  // namespace muster::engine
