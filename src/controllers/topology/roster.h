#pragma once

#include "controllers/runtime/context.h"
#include "fit/topology/pins.h"

namespace muster::controllers {

// The pods of one placed pod set, and the places that they have taken.
struct Roster {
  const api::PodSet* podSet = nullptr;
  fit::topology::Pinboard board;
  // They have the topology gate.
  std::vector<WatchedPodPtr> gated;
  // They have no node, and are pinned where they never will.
  std::vector<WatchedPodPtr> stranded;
};

// One for each pod set that the stored admission places.
std::vector<Roster> rostersOf(const Context& context, const api::Workload& workload);

}  // namespace muster::controllers
