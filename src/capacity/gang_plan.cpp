#include "capacity/gang_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "capacity/explanation.h"
#include "capacity/node_template.h"
#include "capacity/part_seating.h"

namespace muster::capacity {
namespace {

// A kubelet sets the capacity to 0 once a device plugin has been gone for five minutes.
bool hasLostItsGpus(const api::Node& node) {
  return gpusIn(node.capacity) == 0 &&
         std::ranges::any_of(node.capacity, [](const auto& each) { return isGpu(each.first); });
}

ResourceList mostGpusOfOneNode(const Shared<api::Node>& nodes) {
  ResourceList most;
  for (const auto& node : nodes) {
    for (const auto& [resource, amount] : node->capacity) {
      if (isGpu(resource)) most[resource] = std::max(most[resource], amount);
    }
  }
  return most;
}

// Without the faults that pass: a cordon, a taint for a condition, GPUs that are sick or withdrawn.
// A node that no longer says how many it had is taken to have `mostGpus`.
std::shared_ptr<const api::Node> healed(const api::Node& node, const ResourceList& mostGpus) {
  auto well = std::make_shared<api::Node>(node);
  well->ready = true;
  well->unschedulable = well->sickGpus = false;
  std::erase_if(well->taints, [](const api::Taint& taint) {
    return taint.key.starts_with("node.kubernetes.io/");
  });
  const bool lost = hasLostItsGpus(node);
  for (const auto& [resource, amount] : node.capacity) {
    if (isGpu(resource)) well->allocatable[resource] = lost ? mostGpus.at(resource) : amount;
  }
  return well;
}

bool isAiling(const api::Node& node) {
  return !node.ready || node.unschedulable || node.sickGpus || !node.taints.empty() ||
         gpusIn(node.allocatable) < gpusIn(node.capacity) || hasLostItsGpus(node);
}

Layout& idleCluster(Layout& layout) {
  if (!layout.idle) {
    Inventory inventory = layout.inventory;
    std::erase_if(inventory.pods, [](const auto& pod) { return !belongsToNode(*pod); });
    for (NodeGroup& group : inventory.groups) group.backedOff = false;
    const ResourceList mostGpus = mostGpusOfOneNode(inventory.nodes);
    for (auto& node : inventory.nodes) {
      if (isAiling(*node)) node = healed(*node, mostGpus);
    }
    layout.idle = std::make_unique<Layout>(std::move(inventory));
  }
  return *layout.idle;
}

// In time, scale-down frees what groups that are of no use to the gang count against the limits.
void shrinkUnsuitedGroups(const Layout& layout, const Gang& gang, State& state) {
  for (GroupId id = 0; id < layout.models.size(); ++id) {
    const Model& model = layout.models[id];
    const auto fits = [&](const Part& part) { return part.filter.room(*model.blank) > 0; };
    if (!model.blank || std::ranges::any_of(gang.parts, fits)) continue;
    const NodeGroup& group = layout.inventory.groups[id];
    addTimes(state.headroom, model.footprint,
             std::max<fit::Amount>(fit::Amount{group.targetSize} - group.minSize, 0));
  }
}

bool awaitsOthersPods(const Gang& gang, const Part& part, const fit::Catalog& catalog) {
  return !part.constraints().affinity.empty() &&
         std::ranges::none_of(gang.parts,
                              [&](const Part& other) { return isDrawnTo(part, other, catalog); });
}

bool fitsOnceIdle(Layout& layout, const Booking& booking, bool mayBuy) {
  Layout& idle = idleCluster(layout);
  const Gang gang = gangOf(idle, booking);
  State state = idle.state;
  shrinkUnsuitedGroups(idle, gang, state);
  const auto shortfall = bestAttempt(idle, state, gang, mayBuy).shortfall;
  return !shortfall ||
         awaitsOthersPods(gang, gang.parts[shortfall->part], state.snapshot.catalog());
}

std::optional<Refusal> unknownIn(const Gang& gang) {
  for (std::size_t i = 0; i < gang.parts.size(); ++i) {
    const fit::NodeFilter& filter = gang.parts[i].filter;
    if (gang.parts[i].unbound == 0 || filter.unknown().empty()) continue;
    return Refusal{Refusal::Cause::Unknown,
                   fmt::format("muster cannot tell where pod set {} would fit: its pod {}", i,
                               filter.unknown()),
                   filter.awaitsClaim()};
  }
  return std::nullopt;
}

void countNodes(const Layout& layout, const Attempt& attempt, Refusal& refusal) {
  std::set<HostId> hosts;
  for (const PodsByHost& seats : attempt.seats) {
    for (const auto& entry : seats) hosts.insert(entry.first);
  }
  int most = 1;
  for (const auto& entry : attempt.seats[attempt.shortfall->part])
    most = std::max(most, entry.second);
  refusal.nodesReady = static_cast<int>(
      std::ranges::count_if(hosts, [&](HostId id) { return layout.stageOf(id) == Stage::Ready; }));
  refusal.nodesNeeded = static_cast<int>(hosts.size()) + (attempt.shortfall->pods - 1) / most + 1;
}

}  // namespace

Plan planGang(Layout& layout, Booking booking, bool mayBuy) {
  const Gang gang = gangOf(layout, booking);
  if (auto refusal = unknownIn(gang)) return {.refusal = std::move(refusal)};
  State base = layout.state;
  base.snapshot.release(gang.holder);
  Attempt attempt = bestAttempt(layout, base, gang, mayBuy);
  if (attempt.shortfall) {
    const auto [part, pods] = *attempt.shortfall;
    Refusal refusal =
        whyNoMore(layout, std::move(attempt.state), gang.holder, gang.parts[part], mayBuy);
    refusal.message = fmt::format("pod set {} lacks room for {} of its {} pods: {}", part, pods,
                                  booking.podSets[part].count, refusal.message);
    refusal.waitingCouldHelp = fitsOnceIdle(layout, booking, mayBuy);
    countNodes(layout, attempt, refusal);
    return {.refusal = std::move(refusal)};
  }
  for (const std::size_t part : attempt.unsteered) booking.podSets[part].selector.clear();
  Plan plan{.purchase = purchaseBetween(layout, base, attempt.state),
            .caveats = caveatsOf(gang, attempt)};
  layout.state = std::move(attempt.state);
  plan.standing = standingOf(layout, std::move(booking), gang, attempt.seats);
  return plan;
}

}  // namespace muster::capacity
