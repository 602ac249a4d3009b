#include "fit/topology/tree.h"

#include <algorithm>

namespace muster::fit::topology {

const std::string* missingLevel(const api::Node& node, const Levels& levels) {
  const auto missing = std::ranges::find_if(levels, [&](const std::string& level) {
    return lookup(node.metadata.labels, level).empty();
  });
  return missing == levels.end() ? nullptr : &*missing;
}

Tree::Tree(const Fleet& fleet, Levels levels)
    : levels_(std::move(levels)), branches_(levels_.size() + 2), positions_(fleet.size()) {
  // A host's path is its values and then its name.
  std::vector<std::pair<std::vector<std::string_view>, HostId>> paths;
  for (HostId id = 0; id < fleet.size(); ++id) {
    const api::Node* node = fleet.node(id);
    if (node == nullptr || missingLevel(*node, levels_) != nullptr) continue;
    auto& path = paths.emplace_back(std::vector<std::string_view>(), id).first;
    path.reserve(hostDepth());
    for (const std::string& level : levels_) path.push_back(lookup(node->metadata.labels, level));
    path.emplace_back(node->metadata.key.name);
  }
  std::ranges::sort(paths);

  branches_[0].emplace_back();
  const std::vector<std::string_view>* previous = nullptr;
  for (const auto& [path, id] : paths) {
    const std::size_t shared =
        previous == nullptr ? 0 : std::ranges::mismatch(path, *previous).in1 - path.begin();
    for (std::size_t depth = shared + 1; depth <= hostDepth(); ++depth) {
      const std::uint32_t next = depth < hostDepth() ? width(depth + 1) : 0;
      branches_[depth].push_back(
          {width(depth - 1) - 1, {next, next}, std::string(path[depth - 1])});
      branches_[depth - 1].back().children.end = width(depth);
    }
    hosts_.push_back(id);
    positions_[id] = width(hostDepth());
    previous = &path;
  }
}

std::uint32_t Tree::width(std::size_t depth) const {
  return static_cast<std::uint32_t>(branches_[depth].size());
}

Tree::Range Tree::below(Spot spot, std::size_t depth) const {
  if (spot.depth == 0) return {0, width(depth)};
  Range range{spot.index, spot.index + 1};
  for (std::size_t at = spot.depth; at < depth; ++at) {
    range = {branches_[at][range.begin].children.begin, branches_[at][range.end - 1].children.end};
  }
  return range;
}

Spot Tree::above(Spot spot, std::size_t depth) const {
  while (spot.depth > depth) spot = {spot.depth - 1, branches_[spot.depth][spot.index].parent};
  return spot;
}

std::optional<Spot> Tree::spotOf(HostId host) const {
  if (host >= positions_.size() || positions_[host] == 0) return std::nullopt;
  return Spot{hostDepth(), positions_[host] - 1};
}

std::optional<Spot> Tree::find(const std::vector<std::string>& values) const {
  if (values.size() != levels_.size()) return std::nullopt;
  Spot spot;
  for (const std::string& wanted : values) {
    const Range range = below(spot, spot.depth + 1);
    const auto all = branches_[spot.depth + 1].begin();
    const auto found =
        std::ranges::lower_bound(all + range.begin, all + range.end, wanted, {}, &Branch::value);
    if (found == all + range.end || found->value != wanted) return std::nullopt;
    spot = {spot.depth + 1, static_cast<std::uint32_t>(found - all)};
  }
  return spot;
}

api::TopologyAssignment Tree::assignmentOf(const Seats& seats) const {
  const std::size_t last = levels_.size();
  const std::size_t first = levels_.back() == api::kHostnameLabel ? last : 1;
  std::vector<api::Domain> domains;
  Spot previous;
  for (const Seat& seat : seats) {
    const Spot spot = above(*spotOf(seat.host), last);
    if (spot != previous) {
      api::Domain& domain = domains.emplace_back();
      for (std::size_t depth = first; depth <= last; ++depth) {
        domain.values.push_back(value(above(spot, depth)));
      }
    }
    domains.back().count += seat.pods;
    previous = spot;
  }
  return api::assignmentOf(
      {levels_.begin() + static_cast<std::ptrdiff_t>(first - 1), levels_.end()}, domains);
}

}  // namespace muster::fit::topology
