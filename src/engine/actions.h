#pragma once

#include "engine/planner.h"

namespace muster::engine {

// Carries out the plans of one call of `schedule`, and records them as decisions.
class Actions {
 public:
  Actions(State& state, Time now) : state_(state), now_(now) {}

  // The Workload is in a bucket, and the plan acts.
  void carryOut(WorkloadId id, Plan plan);
  // Drops the tree's claims that no longer fit, takes up those that leaving victims tell of, and
  // admits the claimants whose room is free. Returns whether any made a move.
  bool settleClaims(NodeId root);
  // Notes that blockAdmission holds up the Workload, and so its tree.
  void park(NodeId queue, WorkloadId id);
  // Moves the admissions and preemptions into the decisions.
  void finish(Decisions& decisions);

 private:
  void admit(WorkloadId id, NodeId queue, const Need& need, const Assignment& assignment);
  void preempt(WorkloadId id, const std::shared_ptr<const Need>& need, Plan plan);
  // Returns whether the victim's room is free at once.
  bool evict(const Victim& victim, Workload& preemptor);
  std::vector<WorkloadId> claimantsIn(NodeId root) const;
  void dropBrokenClaims(NodeId root);
  void resumeClaims(NodeId root);
  bool isRoomFree(WorkloadId id, const std::vector<WorkloadId>& claimants);
  std::optional<Assignment> freeAssignment(WorkloadId id);
  void admitClaimants(NodeId root);

  State& state_;
  Time now_;
  std::vector<std::pair<WorkloadId, api::Admission>> admissions_;
  std::vector<Preempt> preemptions_;
  // Admissions and claims so far.
  std::size_t moves_ = 0;
};

}  // namespace muster::engine
