#include "capacity/limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "capacity/node_template.h"

namespace muster::capacity {
namespace {

fit::Amount capacityOf(const api::Node& node, const char* resource) {
  const auto found = node.capacity.find(resource);
  return found == node.capacity.end() ? 0 : fit::amountOf(resource, found->second);
}

std::vector<Bound> boundsAt(std::int64_t Range::* end, const Limits& limits, Bound nodes) {
  const std::int64_t cores = limits.cores.*end;
  const std::int64_t memory = limits.memoryGiB.*end;
  std::vector<Bound> bounds{std::move(nodes),
                            {fit::Amount{cores} * 1000, fmt::format("{} cores", cores)},
                            {fit::Amount{memory} << 30, fmt::format("{} GiB of memory", memory)}};
  for (const auto& [type, count] : limits.gpus) {
    bounds.push_back({count.*end, fmt::format("{} GPUs of type {}", count.*end, type)});
  }
  return bounds;
}

}  // namespace

Footprint footprintOf(const api::Node& node, const Limits& limits) {
  Footprint footprint{1, capacityOf(node, "cpu"), capacityOf(node, "memory")};
  for (const GpuLimit& limit : limits.gpus) {
    const bool counts = lookup(node.metadata.labels, kAcceleratorLabel) == limit.type;
    footprint.push_back(counts ? std::max(gpusIn(node.capacity), gpusIn(node.allocatable)) : 0);
  }
  return footprint;
}

void addTimes(Footprint& sum, const Footprint& footprint, fit::Amount times) {
  for (std::size_t i = 0; i < footprint.size(); ++i) sum[i] += footprint[i] * times;
}

int timesWithin(const Footprint& headroom, const Footprint& footprint, int most) {
  fit::Amount times = most;
  for (std::size_t i = 0; i < footprint.size(); ++i) {
    if (footprint[i] > 0 && footprint[i] * times > headroom[i]) times = headroom[i] / footprint[i];
  }
  return times > 0 ? static_cast<int>(times) : 0;
}

std::vector<Bound> maximums(const Limits& limits, fit::Amount nodes) {
  Bound most{nodes + kMaxMachinesAtOnce, fmt::format("{} new nodes at once", kMaxMachinesAtOnce)};
  if (limits.maxNodesTotal && *limits.maxNodesTotal <= most.amount) {
    most = {*limits.maxNodesTotal, fmt::format("{} nodes (maxNodesTotal)", *limits.maxNodesTotal)};
  }
  return boundsAt(&Range::max, limits, std::move(most));
}

std::vector<Bound> minimums(const Limits& limits) {
  return boundsAt(&Range::min, limits, {});
}

}  // namespace muster::capacity
