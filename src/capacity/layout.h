#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "capacity/inventory.h"
#include "capacity/limits.h"
#include "fit/snapshot.h"

// The inside of a Board. Only capacity/ includes this.
namespace muster::capacity {

using fit::HostId;
// An index into the inventory's groups.
using GroupId = std::size_t;
inline constexpr GroupId kNoGroup = static_cast<GroupId>(-1);

// Room is taken in this order.
enum class Stage : std::uint8_t { Ready, Starting, Ordered, Unready, Leaving };

// A Node that exists.
struct Site {
  GroupId group = kNoGroup;
  Stage stage = Stage::Ready;
  // Its bound pods that have not finished, in the inventory.
  std::vector<const std::shared_ptr<const api::ClusterPod>*> pods;
};

// A group's next machine.
struct Model {
  // With its DaemonSet and mirror pods. Absent without a template.
  std::optional<fit::Host> blank;
  Footprint footprint;
  // What the expanders think of it. Less is better.
  fit::Amount cost = 0;
  // How many higher priorities there are, if Priority is the first expander.
  int tier = 0;
  // Its nodes and the machines that were on order at the outset, by stage.
  std::vector<HostId> hosts;
};

// What plans change. A plan works on a copy.
struct State {
  // First the inventory's nodes, in their order, then machines without a Node.
  fit::Snapshot snapshot;
  // The group of each of the latter, or kNoGroup once its order is withdrawn.
  std::vector<GroupId> ordered;
  // By group.
  std::vector<int> targetSizes;
  // What the cluster's maximums leave.
  Footprint headroom;
};

struct Layout {
  explicit Layout(Inventory given);

  std::optional<HostId> find(std::string_view node) const;
  Stage stageOf(HostId id) const { return id < sites.size() ? sites[id].stage : Stage::Ordered; }
  GroupId groupOf(const State& in, HostId id) const;
  GroupId findGroup(std::string_view name) const;
  fit::Holder holderFor(const Key& request);
  // See fit::createdPod.
  api::PodViewPtr created(const api::PodView& podTemplate, const StringMap& peer = {},
                          const std::string& standIn = {}) const;

  // How many more machines the group's own maximum and the cluster's allow.
  int affordable(const State& in, GroupId group) const;
  HostId buy(State& in, GroupId group) const;
  // Withdraws an order. Only the last host leaves the snapshot, so that the others keep their ids.
  void cancel(State& in, HostId id) const;

  Inventory inventory;
  std::vector<Site> sites;
  std::vector<Model> models;
  std::vector<Bound> ceilings;
  std::unordered_map<std::string_view, HostId> ids;
  // The pods that name each request.
  std::map<Key, std::vector<const api::ClusterPod*>> consumers;
  std::map<Key, fit::Holder> holders;
  State state;
  // The same cluster once all its work has ended. Made when first needed.
  std::unique_ptr<Layout> idle;
};

inline bool belongsToNode(const api::ClusterPod& pod) {
  return pod.owner == api::ClusterPod::Owner::DaemonSet ||
         pod.owner == api::ClusterPod::Owner::Mirror;
}

}  // namespace muster::capacity
