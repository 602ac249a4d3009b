#include "fit/topology/gang.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/topology_rules.h"

namespace muster::fit::topology {
namespace {

Result<std::size_t> depthOfLevel(const Levels& levels, const std::string& level) {
  const auto found = std::ranges::find(levels, level);
  if (found != levels.end()) return static_cast<std::size_t>(found - levels.begin()) + 1;
  return Error{
      fmt::format("asks for the level {}, and the levels are {}", level, fmt::join(levels, ", "))};
}

}  // namespace

Result<Gang> gangOf(Gang podSet, const api::TopologyRequest& request) {
  if (const auto& level = request.required ? request.required : request.preferred) {
    const Result<std::size_t> depth = depthOfLevel(podSet.levels, *level);
    if (!depth) return depth.error();
    podSet.mode = request.required ? Gang::Mode::Required : Gang::Mode::Preferred;
    podSet.depth = *depth;
  }
  for (const api::SliceConstraint& slice : api::slicesOf(request)) {
    const Result<std::size_t> depth = depthOfLevel(podSet.levels, slice.topology);
    if (!depth) return depth.error();
    const std::size_t outer = podSet.slicings.empty() ? podSet.depth : podSet.slicings.back().depth;
    if (*depth < outer) {
      return Error{fmt::format("asks for slices by {} within {}, which is the narrower level",
                               slice.topology, podSet.levels[outer - 1])};
    }
    podSet.slicings.push_back({*depth, std::max(slice.size, 1)});
  }
  podSet.group = request.podSetGroupName.value_or("");
  return podSet;
}

std::int64_t inWholeSlices(int count, const Slicings& slicings) {
  const std::int64_t size = slicings.empty() ? 1 : slicings.front().size;
  return (count + size - 1) / size * size;
}

}  // namespace muster::fit::topology
