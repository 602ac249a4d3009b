#pragma once

#include <vector>

#include "capacity/layout.h"

namespace muster::capacity {

// A group whose next machine would take some copies of a pod.
struct Offer {
  GroupId group = kNoGroup;
  const Model* model = nullptr;
  // Pods on each machine.
  int room = 0;
  // Machines that its own maximum and the cluster's allow.
  int available = 0;
  // A lower tier is used up before the next is touched.
  int tier = 0;
};

// The better comes first: by tier, then by room, then by the expanders.
void sortOffers(std::vector<Offer>& offers);

// The machines for this many pods, the roomiest first: the fewest that the tiers and the limits
// allow, and of those the cheapest. If none suffice, it is what can be had.
std::vector<Offer> machinesFor(int pods, std::vector<Offer> offers, const Footprint& headroom);

}  // namespace muster::capacity
