#pragma once

#include <vector>

#include "capacity/autoscale/round.h"

// Unschedulable pods that no open request covers.
namespace muster::capacity::autoscale {

struct PendingPods {
  // Like pods of a gang whose booking has ended, such as replacements. They can run only where
  // their label is, and no other autoscaler buys for them, so they are served in both modes.
  std::vector<Booking> stragglers;
  // Only in mode Full.
  Shared<api::ClusterPod> plain;
};

struct PodsAnswer {
  // For those stragglers that there is room for.
  std::vector<Plan> plans;
  PodsPlan plain;
  bool backedOff = false;
};

// Also notes in `round.labelsInUse` which steering labels pods have or will have.
PendingPods pendingPods(Round& round);
PodsAnswer answerPods(Board& board, const PendingPods& pending);
void carryOut(Round& round, const PendingPods& pending, const PodsAnswer& answer);

}  // namespace muster::capacity::autoscale
