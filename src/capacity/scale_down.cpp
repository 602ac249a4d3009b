#include "capacity/scale_down.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "capacity/drain_rules.h"
#include "capacity/layout.h"
#include "capacity/node_template.h"
#include "fit/neighbours.h"

namespace muster::capacity {
namespace {

bool goesByDrain(const api::ClusterPod& pod) {
  return !belongsToNode(pod) && !pod.metadata.deletionTimestamp;
}

// The largest share of GPUs that is requested or, on a node without any, of CPU or memory.
double utilizationOf(const Layout& layout, HostId id, const ScaleDownRules& rules) {
  fit::Catalog& catalog = layout.state.snapshot.catalog();
  const ResourceList& allocatable = layout.inventory.nodes[id]->allocatable;
  const bool hasGpus = gpusIn(allocatable) > 0;
  double utilization = 0;
  for (const auto& [name, quantity] : allocatable) {
    if (hasGpus ? !isGpu(name) : name != "cpu" && name != "memory") continue;
    const std::size_t resource = catalog.resourceId(name);
    fit::Amount total = fit::amountOf(name, quantity);
    fit::Amount used = 0;
    for (const auto* pod : layout.sites[id].pods) {
      if ((*pod)->metadata.deletionTimestamp) continue;
      const auto& items = catalog.demandOf(*(*pod)->view).items;
      const auto item = std::ranges::find(items, resource, &fit::Demand::Item::resource);
      if (item == items.end()) continue;
      if (rules.ignoreDaemonSetsUtilization && (*pod)->owner == api::ClusterPod::Owner::DaemonSet) {
        total -= item->amount;
      } else {
        used += item->amount;
      }
    }
    if (total <= 0) continue;
    utilization = std::max(utilization, static_cast<double>(used) / static_cast<double>(total));
  }
  return utilization;
}

// Removes nodes one after another from a copy of the cluster.
class Judge {
 public:
  Judge(const Layout& layout, const ScaleDownRules& rules)
      : layout_(layout),
        rules_(rules),
        drain_(layout.inventory, rules),
        snapshot_(layout.state.snapshot),
        floors_(minimums(layout.inventory.policy.limits)),
        total_(floors_.size()),
        sizes_(layout.models.size()),
        verdicts_(layout.sites.size()) {}

  std::vector<Verdict> run() && {
    std::vector<HostId> candidates;
    for (HostId id = 0; id < layout_.sites.size(); ++id) {
      if (survey(id)) candidates.push_back(id);
    }
    orderDestinations();
    for (HostId id = 0; id < layout_.sites.size(); ++id) {
      // Their pods will need room too, as far as there is any.
      if (layout_.sites[id].stage == Stage::Leaving) moveAway(id, snapshot_, destinations_);
    }
    std::ranges::stable_sort(candidates, {}, [&](HostId id) {
      const Verdict& verdict = verdicts_[id];
      return std::tuple(!verdict.evict.empty(), !rules_.unneededBefore.contains(verdict.node),
                        rules_.stuckBefore.contains(verdict.node), !verdict.unready,
                        verdict.utilization);
    });
    for (const HostId id : candidates) pronounce(id, tryRemoving(id));
    std::erase_if(verdicts_, [](const Verdict& verdict) { return verdict.group.empty(); });
    return std::move(verdicts_);
  }

 private:
  const NodeGroup& groupOf(HostId id) const {
    return layout_.inventory.groups[layout_.sites[id].group];
  }
  Footprint footprintAt(HostId id) const {
    return footprintOf(*layout_.inventory.nodes[id], layout_.inventory.policy.limits);
  }
  bool isExpendable(const api::ClusterPod& pod) const {
    return pod.priority < layout_.inventory.policy.podPriorityThreshold;
  }

  void pronounce(HostId id, std::optional<Block> block) {
    if (!block) return;
    verdicts_[id].blocker = block->blocker;
    verdicts_[id].reason = std::move(block->reason);
  }

  // Counts the node, and returns whether it is a candidate.
  bool survey(HostId id) {
    const Site& site = layout_.sites[id];
    if (site.stage == Stage::Leaving) return false;
    addTimes(total_, footprintAt(id), 1);
    Verdict& verdict = verdicts_[id];
    verdict.utilization = utilizationOf(layout_, id, rules_);
    if (site.group == kNoGroup) return false;
    sizes_[site.group] = std::min(sizes_[site.group] + 1, groupOf(id).targetSize);
    verdict.node = snapshot_[id].node().metadata.key.name;
    verdict.group = groupOf(id).name;
    verdict.unready = site.stage == Stage::Unready;
    for (const auto* pod : site.pods) {
      if (goesByDrain(**pod)) verdict.evict.push_back(*pod);
    }
    pronounce(id, blockOnNode(id));
    return verdict.unneeded();
  }

  std::optional<Block> blockOnNode(HostId id) const {
    const api::Node& node = snapshot_[id].node();
    const NodeGroup& group = groupOf(id);
    constexpr const char* kDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
    if (snapshot_[id].hasReservations()) {
      return Block{Blocker::Booked, "its room is kept for pods that are yet to come"};
    }
    if (layout_.sites[id].stage == Stage::Starting)
      return Block{Blocker::Starting, "it is starting"};
    if (lookup(node.metadata.annotations, kDisabled) == "true") {
      return Block{Blocker::Disabled, std::string("it has the annotation ") + kDisabled};
    }
    if (group.rollingOut) {
      return Block{Blocker::RollingOut, fmt::format("node group {} is rolling out", group.name)};
    }
    const double threshold =
        gpusIn(node.allocatable) > 0
            ? group.gpuUtilizationThreshold.value_or(rules_.gpuUtilizationThreshold)
            : group.utilizationThreshold.value_or(rules_.utilizationThreshold);
    const Verdict& verdict = verdicts_[id];
    if (verdict.unready || verdict.utilization < threshold) return std::nullopt;
    return Block{Blocker::Utilized,
                 fmt::format("{:.0f}% of it is requested, and the threshold is {:.0f}%",
                             100 * verdict.utilization, 100 * threshold)};
  }

  // Pods move to nodes that stay in any case, and else to the fullest.
  void orderDestinations() {
    for (HostId id = 0; id < layout_.sites.size(); ++id) {
      if (layout_.sites[id].stage == Stage::Ready) homes_.push_back(id);
    }
    std::ranges::stable_sort(homes_, {}, [&](HostId id) {
      const Verdict& verdict = verdicts_[id];
      return std::tuple(!verdict.group.empty() && verdict.unneeded(),
                        rules_.unneededBefore.contains(verdict.node), -verdict.utilization);
    });
  }

  std::optional<Block> blockByMinimum(HostId id) const {
    const NodeGroup& group = groupOf(id);
    if (sizes_[layout_.sites[id].group] <= group.minSize) {
      return Block{
          Blocker::GroupMinimum,
          fmt::format("node group {} would go below its minimum of {}", group.name, group.minSize)};
    }
    const Footprint footprint = footprintAt(id);
    for (std::size_t i = 0; i < floors_.size(); ++i) {
      if (footprint[i] == 0 || total_[i] - footprint[i] >= floors_[i].amount) continue;
      return Block{Blocker::ClusterMinimum,
                   "the cluster would go below its minimum of " + floors_[i].text};
    }
    return std::nullopt;
  }

  std::optional<HostId> homeFor(const api::PodViewPtr& pod, const fit::Snapshot& snapshot) const {
    const fit::NodeFilter filter(pod, snapshot.catalog());
    if (!filter.unknown().empty()) return std::nullopt;
    std::optional<fit::Neighbours> neighbours;
    for (const HostId id : homes_) {
      if (filter.room(snapshot[id]) == 0) continue;
      if (!neighbours) neighbours.emplace(snapshot, pod);
      if (neighbours->allowance(id) > 0) return id;
    }
    return std::nullopt;
  }

  // Takes the node out and moves its pods. Returns the first that finds no home, or null.
  const api::ClusterPod* moveAway(HostId id, fit::Snapshot& snapshot,
                                  std::set<HostId>& destinations) const {
    fit::Host& host = snapshot.edit(id);
    host.open = host.present = false;
    for (const auto* pod : layout_.sites[id].pods) {
      if (!goesByDrain(**pod) || isExpendable(**pod)) continue;
      const auto home = homeFor((*pod)->view, snapshot);
      if (!home) return pod->get();
      snapshot.addPod(*home, {(*pod)->view});
      destinations.insert(*home);
    }
    return nullptr;
  }

  std::optional<Block> tryDraining(HostId id) {
    if (++drainsTried_ > rules_.maxDrainsTried) {
      return Block{Blocker::NotTried, "other nodes are being considered first"};
    }
    fit::Snapshot trial = snapshot_;
    std::set<HostId> destinations;
    if (const api::ClusterPod* stuck = moveAway(id, trial, destinations)) {
      const std::string unknown = fit::NodeFilter(stuck->view, trial.catalog()).unknown();
      return Block{
          Blocker::NoPlaceForPod,
          fmt::format("pod {} {}", stuck->metadata.key.text(),
                      unknown.empty() ? "fits on no other node"
                                      : unknown + ", so muster cannot tell where it fits")};
    }
    snapshot_ = std::move(trial);
    destinations_.merge(destinations);
    return std::nullopt;
  }

  std::optional<Block> tryRemoving(HostId id) {
    const Shared<api::ClusterPod>& pods = verdicts_[id].evict;
    for (const auto& pod : pods) {
      if (isExpendable(*pod)) continue;
      if (auto block = drain_.blockBy(*pod)) return block;
    }
    if (auto block = blockByMinimum(id)) return block;
    if (destinations_.contains(id)) {
      return Block{Blocker::Destination, "the pods of another node would move to it"};
    }
    if (pods.empty()) {
      moveAway(id, snapshot_, destinations_);
    } else if (auto block = tryDraining(id)) {
      return block;
    }
    for (const auto& pod : pods) drain_.countEviction(*pod);
    --sizes_[layout_.sites[id].group];
    addTimes(total_, footprintAt(id), -1);
    return std::nullopt;
  }

  const Layout& layout_;
  const ScaleDownRules& rules_;
  DrainRules drain_;
  fit::Snapshot snapshot_;
  std::vector<Bound> floors_;
  // The nodes that stay, in all and by group.
  Footprint total_;
  std::vector<int> sizes_;
  // By host. Only those of groups are returned.
  std::vector<Verdict> verdicts_;
  std::vector<HostId> homes_;
  std::set<HostId> destinations_;
  int drainsTried_ = 0;
};

}  // namespace

std::vector<Verdict> judgeNodes(const Board& board, const ScaleDownRules& rules) {
  return Judge(board.layout(), rules).run();
}

}  // namespace muster::capacity
