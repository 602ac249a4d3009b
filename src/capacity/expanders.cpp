#include "capacity/expanders.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/encoding.h"
#include "capacity/node_template.h"

namespace muster::capacity {
namespace {

// Each expander scores below 2^20. A sum over a purchase then stays within its own 36 bits.
constexpr double kFullScore = 1 << 18;
constexpr int kBitsPerExpander = 36;

using MachineSize = std::array<double, 3>;

MachineSize sizeOf(const NodeGroup& group) {
  if (!group.templateNode) return {};
  const Footprint footprint = footprintOf(*group.templateNode, {});
  return {static_cast<double>(footprint[1]), static_cast<double>(footprint[2]),
          static_cast<double>(gpusIn(group.templateNode->allocatable))};
}

// For the same pods, the smaller machine leaves less idle.
std::int64_t wasteScore(const MachineSize& size, const MachineSize& largest) {
  double shares = 0;
  for (std::size_t i = 0; i < size.size(); ++i) {
    if (size[i] > 0) shares += size[i] / largest[i];
  }
  return std::llround(shares * kFullScore);
}

std::int64_t randomScore(const NodeGroup& group, std::uint64_t seed) {
  return std::stoll(sha1Hex(group.name + std::to_string(seed)).substr(0, 4), nullptr, 16);
}

bool tellsWhereItStands(std::string_view label, const Policy& policy) {
  return label == api::kHostnameLabel || label.ends_with("/zone") || label.ends_with("/region") ||
         label.ends_with("/zone-id") ||
         std::ranges::find(policy.balancingIgnoredLabels, label) !=
             policy.balancingIgnoredLabels.end();
}

bool hasLabelsOf(const api::Node& node, const api::Node& other, const Policy& policy) {
  return std::ranges::all_of(other.metadata.labels, [&](const auto& label) {
    return lookup(node.metadata.labels, label.first) == label.second ||
           tellsWhereItStands(label.first, policy);
  });
}

}  // namespace

void rankModels(const Inventory& inventory, std::vector<Model>& models) {
  std::vector<Expander> expanders;
  for (const Expander each : inventory.policy.expanders) {
    if (std::ranges::find(expanders, each) == expanders.end()) expanders.push_back(each);
  }
  MachineSize largest{};
  std::set<int> priorities;
  for (const NodeGroup& group : inventory.groups) {
    const MachineSize size = sizeOf(group);
    for (std::size_t i = 0; i < size.size(); ++i) largest[i] = std::max(largest[i], size[i]);
    priorities.insert(group.priority);
  }
  for (GroupId id = 0; id < models.size(); ++id) {
    const NodeGroup& group = inventory.groups[id];
    const auto higher = std::distance(priorities.upper_bound(group.priority), priorities.end());
    if (!expanders.empty() && expanders.front() == Expander::Priority) {
      models[id].tier = static_cast<int>(higher);
    }
    for (const Expander expander : expanders) {
      std::int64_t score = higher;
      if (expander == Expander::LeastWaste) score = wasteScore(sizeOf(group), largest);
      if (expander == Expander::Random) score = randomScore(group, inventory.policy.seed);
      models[id].cost = (models[id].cost << kBitsPerExpander) + score;
    }
  }
}

bool areSimilar(const Layout& layout, GroupId one, GroupId other) {
  // Machines of one type report slightly different memory.
  constexpr double kTolerance = 0.015;
  const NodeGroup& first = layout.inventory.groups[one];
  const NodeGroup& second = layout.inventory.groups[other];
  const MachineSize a = sizeOf(first);
  const MachineSize b = sizeOf(second);
  const Policy& policy = layout.inventory.policy;
  return a[0] == b[0] && std::abs(a[1] - b[1]) <= kTolerance * a[1] && a[2] == b[2] &&
         hasLabelsOf(*first.templateNode, *second.templateNode, policy) &&
         hasLabelsOf(*second.templateNode, *first.templateNode, policy);
}

}  // namespace muster::capacity
