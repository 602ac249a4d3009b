#include "capacity/autoscale/stock.h"

#include <algorithm>
#include <limits>

#include "capacity/autoscale/accounts.h"
#include "capacity/node_template.h"

namespace muster::capacity::autoscale {
namespace {

Policy planningPolicy(const api::ScalingPolicy& given) {
  Policy policy{.balanceSimilarGroups = given.balanceSimilarNodeGroups,
                .balancingIgnoredLabels = given.balancingIgnoredLabels,
                .startupTaints = given.startupTaints,
                .podPriorityThreshold = given.podPriorityThreshold};
  const api::ResourceLimits& limits = given.resourceLimits;
  if (limits.maxNodesTotal > 0) policy.limits.maxNodesTotal = *limits.maxNodesTotal;
  if (limits.cores) policy.limits.cores = {limits.cores->min, limits.cores->max};
  if (limits.memory) policy.limits.memoryGiB = {limits.memory->min, limits.memory->max};
  for (const api::GpuRange& gpus : limits.gpus) {
    policy.limits.gpus.push_back({gpus.type, {gpus.min, gpus.max}});
  }
  if (!given.expanders.empty()) policy.expanders.clear();
  for (const api::Expander expander : given.expanders) {
    policy.expanders.push_back(expander == api::Expander::Priority ? Expander::Priority
                               : expander == api::Expander::Random ? Expander::Random
                                                                   : Expander::LeastWaste);
  }
  return policy;
}

// Machines that have failed are as good as gone.
int targetSizeOf(const Group& group) {
  return group.replicas - group.countLeaving(Motive::Failed);
}

NodeGroup nodeGroupOf(const Round& round, const Group& group, Inventory& inventory) {
  const api::GroupOptions& options = group.object->options;
  NodeGroup entry{.name = group.name,
                  .minSize = group.minSize,
                  .maxSize = group.maxSize,
                  .targetSize = targetSizeOf(group),
                  .upcoming = group.replicas - group.missing,
                  .templateNode = group.templateNode,
                  .rollingOut = group.rollingOut,
                  .provisionTime = group.provisionTime,
                  .utilizationThreshold = options.utilizationThreshold,
                  .gpuUtilizationThreshold = options.gpuUtilizationThreshold};
  for (const Member& member : group.members) {
    if (!member.expected()) --entry.upcoming;
    if (member.node == nullptr) continue;
    const std::string& name = member.node->metadata.key.name;
    if (member.leaving) inventory.leaving.insert(name);
    if (!member.started && !member.overdue) inventory.starting.insert(name);
    if (member.leaving != Motive::Failed) entry.nodes.push_back(name);
  }
  entry.upcoming = std::max(entry.upcoming, 0);
  if (!round.snapshot.priorities.empty()) {
    entry.priority =
        round.snapshot.priorities.front()->of(group.name).value_or(std::numeric_limits<int>::min());
  }
  return entry;
}

// How many more machines of a group keep the sum of `amountOf` over all nodes within `most`.
template <class AmountOf>
std::int64_t headroom(const Round& round, const Group& group, std::int64_t most,
                      AmountOf amountOf) {
  const double each = amountOf(*group.templateNode);
  if (each <= 0) return group.maxSize;
  auto left = static_cast<double>(most);
  for (const auto& node : round.snapshot.inventory.nodes) left -= amountOf(*node);
  for (const Group& other : round.groups) {
    const auto nodeless = other.replicas - std::ranges::count_if(other.members, &Member::node);
    if (!other.templateNode || nodeless <= 0) continue;
    left -= static_cast<double>(nodeless) * amountOf(*other.templateNode);
  }
  return static_cast<std::int64_t>(std::clamp<double>(left / each, 0, group.maxSize));
}

int allowedByLimits(const Round& round, const Group& group, const Limits& limits) {
  const auto capacityOf = [](const char* resource, double unit) {
    return [=](const api::Node& node) {
      const auto found = node.capacity.find(resource);
      return found == node.capacity.end() ? 0 : found->second.approximate() / unit;
    };
  };
  std::int64_t most =
      std::min({headroom(round, group, limits.maxNodesTotal.value_or(Range().max),
                         [](const api::Node&) { return 1.0; }),
                headroom(round, group, limits.cores.max, capacityOf("cpu", 1)),
                headroom(round, group, limits.memoryGiB.max, capacityOf("memory", 1 << 30))});
  for (const GpuLimit& gpus : limits.gpus) {
    most = std::min(most, headroom(round, group, gpus.count.max, [&](const api::Node& node) {
                      const bool ofType =
                          lookup(node.metadata.labels, kAcceleratorLabel) == gpus.type;
                      return static_cast<double>(ofType ? gpusIn(node.capacity) : 0);
                    }));
  }
  return static_cast<int>(most);
}

}  // namespace

Inventory takeStock(Round& round, bool desperate) {
  Inventory inventory = round.snapshot.inventory;
  inventory.policy = planningPolicy(round.policy);
  for (const Group& group : round.groups) {
    for (const Member& member : group.departing) {
      if (member.node != nullptr) inventory.leaving.insert(member.node->metadata.key.name);
    }
    if (!group.managed) continue;
    const Trust trust = trustIn(round, group);
    inventory.groups.push_back(nodeGroupOf(round, group, inventory));
    inventory.groups.back().backedOff =
        trust == Trust::BackedOff || (trust == Trust::LastResort && !desperate);
    // Steady between steps, so that the plan that was stored is the plan that is bought.
    inventory.policy.seed += static_cast<std::uint64_t>(group.object->metadata.generation);
  }
  return inventory;
}

void raiseToMinimums(Round& round) {
  if (!round.full() || round.policy.enforceNodeGroupMinSize != api::Switch::Enabled) return;
  const Limits limits = planningPolicy(round.policy).limits;
  for (const Group& group : round.groups) {
    if (!group.managed || !group.templateNode || group.replicas >= group.minSize) continue;
    if (trustIn(round, group) == Trust::BackedOff) continue;
    const int count =
        std::min(group.minSize - group.replicas, allowedByLimits(round, group, limits));
    buy(round, {{group.name, count}}, Buyer::Cluster, "its minimum size");
  }
}

}  // namespace muster::capacity::autoscale
