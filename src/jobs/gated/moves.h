#pragma once

#include <vector>

#include "jobs/gated/group.h"

// What a group's Workload means for its pods.
namespace muster::jobs::gated {

struct Move {
  enum class Kind {
    Ungate,
    // It runs without an admission.
    Stop,
    // It is gated, and its Workload is over.
    Discard,
    DeleteExcess,
    // It stays gated, because it asks for something else than its Workload holds.
    Report,
    // It stays gated, because it is not its parent's.
    ReportStranger,
    // Changes its version, so that no ungating that is on its way can land.
    Fence,
    LiftFinalizer,
    // It goes through no queue after all.
    Release,
  };

  Kind kind = Kind::Ungate;
  const Member* member = nullptr;
  // Set for Ungate.
  const api::PodSet* podSet = nullptr;
};

// The next write for each pod that needs one. `cleared` says that the ledger holds the Workload as
// admitted, with every check Ready.
std::vector<Move> movesOf(const Group& group, bool cleared);

// The merge patches that make these moves. `placement` is the pod's own with the admission added.
Json ungatePatch(const Member& member, const Placement& placement);
Json liftFinalizerPatch(const Member& member);
Json releasePatch(const Member& member);

}  // namespace muster::jobs::gated
