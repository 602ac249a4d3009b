#pragma once

#include <optional>
#include <vector>

#include "capacity/gang.h"

namespace muster::capacity {

// One way to seat a whole gang, or how far it got.
struct Attempt {
  struct Shortfall {
    std::size_t part = 0;
    int pods = 0;
  };

  // With the gang's machines and reservations.
  State state;
  Seats seats;
  std::optional<Shortfall> shortfall;
  // The gang's parts cannot take each other's room, however kube-scheduler spreads them.
  bool firm = true;
  // The parts whose spread holds only if they are not steered.
  std::vector<std::size_t> unsteered;
};

// The attempt that buys the fewest machines, a firm one if there is a choice, or else the one that
// got furthest. It starts from `base`, where the gang holds nothing.
Attempt bestAttempt(const Layout& layout, const State& base, const Gang& gang, bool mayBuy);

}  // namespace muster::capacity
