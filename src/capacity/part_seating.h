#pragma once

#include <functional>
#include <span>
#include <vector>

#include "capacity/gang.h"

// Finding and buying room for copies of one pod.
namespace muster::capacity {

// The hosts that have room for a part, in the order in which to fill them: those that `own` holds,
// then by stage, then those whose GPUs it would not waste, then the fullest.
std::vector<HostId> candidatesFor(const Layout& layout, const Part& part, const State& state,
                                  fit::Holder own);

struct SeatingTerms {
  std::span<const HostId> candidates;
  // Hosts from this one on were bought by the same plan, and are filled after the candidates.
  HostId firstBought = 0;
  bool mayBuy = true;
  // Machines of this one's size are bought before any other.
  GroupId preferred = kNoGroup;
  // Whether the part may use a host. A machine that is not bought yet comes as `firstBought`.
  std::function<bool(const fit::Host&, HostId)> admits;
};

// Seats as many of the part's unbound pods as it can. It adds machines to the state, but reserves
// nothing.
PodsByHost seatPart(const Layout& layout, State& state, const Part& part,
                    const SeatingTerms& terms);

// Withdraws the order for each machine from `firstBought` on that has no reservation.
void cancelUnused(const Layout& layout, State& state, HostId firstBought);

// What `after` has ordered beyond `before`.
Purchase purchaseBetween(const Layout& layout, const State& before, const State& after);

}  // namespace muster::capacity
