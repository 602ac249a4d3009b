#pragma once

#include <string>
#include <vector>

#include "capacity/inventory.h"
#include "fit/requests.h"

namespace muster::capacity {

// What nodes count for, by limit: their number, cores, memory, and the GPUs of each limited type.
using Footprint = std::vector<fit::Amount>;

// One board orders no more, whatever the limits allow. A Kubernetes cluster holds no more nodes.
inline constexpr int kMaxMachinesAtOnce = 5000;

Footprint footprintOf(const api::Node& node, const Limits& limits);
void addTimes(Footprint& sum, const Footprint& footprint, fit::Amount times);
// How many of `footprint` fit in `headroom`, up to `most`.
int timesWithin(const Footprint& headroom, const Footprint& footprint, int most);

// One limit, in the units of a Footprint.
struct Bound {
  fit::Amount amount = 0;
  // Such as "64 cores".
  std::string text;
};

// `nodes` is how many the cluster has and has on order.
std::vector<Bound> maximums(const Limits& limits, fit::Amount nodes);
std::vector<Bound> minimums(const Limits& limits);

}  // namespace muster::capacity
