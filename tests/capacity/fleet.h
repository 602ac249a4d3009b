#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "capacity/board.h"
#include "capacity/node_template.h"
#include "tests/support/room.h"

namespace muster::capacity {

using test::podTerm;
using test::podView;
using test::spreadOver;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// An inventory from short strings, in the notation of tests/support/room.h.
struct Fleet : Inventory {
  // The reference holds until the next group is added.
  NodeGroup& addGroup(const std::string& name, std::string_view resources, int maxSize,
                      std::string_view labels = "") {
    const DeclaredNode declared{test::amounts(fmt::format("memory=64Gi,{}", resources)),
                                asStringMap(test::pairs(labels))};
    return groups.emplace_back(NodeGroup{
        .name = name, .maxSize = maxSize, .templateNode = *nodeTemplate(declared, nullptr, {})});
  }

  NodeGroup& group(const std::string& name) {
    return *std::ranges::find(groups, name, &NodeGroup::name);
  }

  void addNode(const std::string& name, std::string_view resources, std::string_view labels = "",
               std::string_view more = "") {
    nodes.push_back(test::readyNode(name, resources, labels, more));
  }

  void order(const Purchase& purchase) {
    for (const auto& [name, machines] : purchase) {
      group(name).targetSize += machines;
      group(name).upcoming += machines;
    }
  }

  // Machines on order get Ready nodes, named after the group and numbered from 1.
  void boot(const std::string& name, int machines) {
    NodeGroup& own = group(name);
    for (int i = 0; i < machines; ++i) {
      api::Node node = *own.templateNode;
      node.metadata.key.name = fmt::format("{}-{}", name, ++serials[name]);
      node.metadata.labels[api::kHostnameLabel] = node.metadata.key.name;
      own.nodes.push_back(node.metadata.key.name);
      nodes.push_back(std::make_shared<api::Node>(std::move(node)));
      --own.upcoming;
    }
  }

  void grow(const std::string& name, int machines) {
    order({{name, machines}});
    boot(name, machines);
  }

  api::Node& edit(const std::string& name) {
    auto& node =
        *std::ranges::find(nodes, name, [](auto& each) { return each->metadata.key.name; });
    const auto copy = std::make_shared<api::Node>(*node);
    node = copy;
    return *copy;
  }

  // A ReplicaSet's pod. Without a node it is unschedulable.
  api::ClusterPod& run(const std::string& node, api::PodViewPtr view) {
    const auto pod = std::make_shared<api::ClusterPod>(
        api::ClusterPod{.metadata = {.key = {view->ns, fmt::format("p{}", pods.size())}},
                        .view = std::move(view),
                        .nodeName = node,
                        .owner = api::ClusterPod::Owner::Replicating,
                        .unschedulable = node.empty()});
    pods.push_back(pod);
    return *pod;
  }

  // Binds pods of a booking's pod set, steered as the admission check would have them.
  void bind(const Booking& booking, std::size_t podSet, const std::string& node, int count = 1) {
    api::PodView view = *booking.podSets[podSet].pod;
    api::PodShape shape = *view.shape;
    for (const auto& label : booking.podSets[podSet].selector) shape.nodeSelector.insert(label);
    view.shape = std::make_shared<api::PodShape>(std::move(shape));
    for (int i = 0; i < count; ++i) {
      run(node, std::make_shared<api::PodView>(view)).request = booking.request.name;
    }
  }

  void addDaemonSet(std::string_view requests, std::string_view spec = "") {
    Json object =
        test::flow(fmt::format("metadata: {{namespace: team, uid: d{}}}", daemonSets.size()));
    ensure(object, "spec", "template") = test::podJson(requests, "", spec);
    daemonSets.push_back(std::make_shared<api::DaemonSet>(api::readDaemonSet(object)));
  }

  Plan plan(const Booking& booking) const { return Board(*this).book(booking); }
  Standing standing(const Booking& booking) const { return Board(*this).hold({booking}).front(); }

  std::map<std::string, int> serials;
};

// A gang whose pod sets are steered.
inline Booking gang(std::vector<PodSet> podSets, const std::string& name = "gang") {
  for (std::size_t i = 0; i < podSets.size(); ++i) {
    podSets[i].selector = {{fmt::format("{}{}-{}", kBookingLabelPrefix, name, i), "true"}};
  }
  return {{"team", name}, std::move(podSets)};
}

inline Booking gang(std::string_view requests, int count, const std::string& name = "gang") {
  return gang({{podView(requests), count}}, name);
}

inline int machinesIn(const Purchase& purchase) {
  int machines = 0;
  for (const auto& entry : purchase) machines += entry.second;
  return machines;
}

// Such as "gpu=2,small=1", or the refusal.
inline std::string bought(const Plan& plan) {
  if (plan.refusal) return plan.refusal->message;
  std::vector<std::string> entries;
  for (const auto& [name, count] : plan.purchase)
    entries.push_back(fmt::format("{}={}", name, count));
  return fmt::to_string(fmt::join(entries, ","));
}

// Such as "n1:2 (gpu):4", where the second is a machine on order.
inline std::string placesOf(const Standing& standing) {
  std::vector<std::string> entries;
  entries.reserve(standing.booking.places.size());
  for (const Place& place : standing.booking.places) {
    entries.push_back(fmt::format("{}:{}",
                                  place.node.empty() ? "(" + place.group + ")" : place.node,
                                  fmt::join(place.pods, "+")));
  }
  return fmt::to_string(fmt::join(entries, " "));
}

}  // namespace muster::capacity
