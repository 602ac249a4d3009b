#pragma once

#include <span>
#include <vector>

#include "capacity/inventory.h"
#include "capacity/placeholders/gathering.h"

// kube-scheduler deals scarce nodes out to whichever placeholders it meets, so two gangs could each
// keep half for ever. Here the first gang that the nodes could hold whole gets its way.
namespace muster::capacity::placeholders {

struct Turn {
  // It makes no placeholder, which could take the room that another gang is about to.
  bool waits = false;
  // Its placeholders that are in another gang's way.
  Pods yielded;
};

// One for each gang. Give the provisioned ones first, and the rest from the oldest on.
std::vector<Turn> takeTurns(Inventory inventory, std::span<const Gathering> gangs);

}  // namespace muster::capacity::placeholders
