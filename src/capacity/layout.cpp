#include "capacity/layout.h"

#include <algorithm>
#include <utility>

#include "capacity/expanders.h"
#include "capacity/node_template.h"
#include "fit/created_pod.h"
#include "fit/node_filter.h"

namespace muster::capacity {
namespace {

struct Daemon {
  Uid uid;
  fit::NodeFilter filter;
};

const NodeGroup* groupAt(const Layout& layout, HostId id) {
  const GroupId group = layout.sites[id].group;
  return group == kNoGroup ? nullptr : &layout.inventory.groups[group];
}

Stage stageNow(const api::Node& node, const NodeGroup* group, const Inventory& inventory) {
  const bool doomed = std::ranges::find(node.taints, std::string_view(kToBeDeletedTaint),
                                        &api::Taint::key) != node.taints.end();
  if (doomed || node.metadata.deletionTimestamp ||
      inventory.leaving.contains(node.metadata.key.name)) {
    return Stage::Leaving;
  }
  if (group != nullptr && inventory.starting.contains(node.metadata.key.name))
    return Stage::Starting;
  if (group != nullptr && inventory.now - node.metadata.creationTimestamp < group->provisionTime &&
      !stillLacks(node, group->templateNode.get(), inventory.policy.startupTaints).empty()) {
    return Stage::Starting;
  }
  return node.ready ? Stage::Ready : Stage::Unready;
}

// It still takes pods that need no GPU.
std::shared_ptr<const api::Node> withoutGpus(const api::Node& node) {
  auto left = std::make_shared<api::Node>(node);
  for (auto& [resource, amount] : left->allocatable) {
    if (isGpu(resource)) amount = {};
  }
  return left;
}

void layOutNodes(Layout& layout, Footprint& used) {
  const Inventory& inventory = layout.inventory;
  layout.sites.resize(inventory.nodes.size());
  layout.ids.reserve(inventory.nodes.size());
  for (const auto& node : inventory.nodes) {
    layout.ids.emplace(node->metadata.key.name, &node - inventory.nodes.data());
  }
  for (GroupId group = 0; group < inventory.groups.size(); ++group) {
    for (const std::string& name : inventory.groups[group].nodes) {
      if (const auto id = layout.find(name)) layout.sites[*id].group = group;
    }
  }
  for (HostId id = 0; id < inventory.nodes.size(); ++id) {
    auto node = inventory.nodes[id];
    const NodeGroup* group = groupAt(layout, id);
    const Stage stage = layout.sites[id].stage = stageNow(*node, group, inventory);
    if (stage == Stage::Starting && group->templateNode) {
      node = std::make_shared<const api::Node>(
          onceStarted(*node, *group->templateNode, inventory.policy.startupTaints));
    }
    addTimes(used, footprintOf(*node, inventory.policy.limits), 1);
    fit::Host host(node->sickGpus ? withoutGpus(*node) : node, layout.state.snapshot.catalog());
    host.open = stage <= Stage::Starting && node->problem.empty();
    layout.state.snapshot.add(std::move(host));
    if (group != nullptr) layout.models[layout.sites[id].group].hosts.push_back(id);
  }
}

void layOutPods(Layout& layout) {
  for (const auto& pod : layout.inventory.pods) {
    if (!pod->request.empty()) {
      layout.consumers[{pod->metadata.key.ns, pod->request}].push_back(pod.get());
    }
    const bool bound = !pod->nodeName.empty();
    // A nominated pod has its room already, unless a booking or its DaemonSet stands for it.
    if (pod->terminal || (!bound && (!pod->request.empty() || belongsToNode(*pod)))) continue;
    const auto id = layout.find(bound ? pod->nodeName : pod->nominatedNodeName);
    if (!id) continue;
    const bool terminating = pod->metadata.deletionTimestamp.has_value();
    layout.state.snapshot.addPod(*id, {.pod = pod->view, .terminating = terminating});
    if (bound) layout.sites[*id].pods.push_back(&pod);
  }
}

bool runsDaemon(const Site& site, const Uid& daemonSet) {
  return std::ranges::any_of(site.pods, [&](const auto* pod) {
    return (*pod)->owner == api::ClusterPod::Owner::DaemonSet &&
           (*pod)->metadata.controller()->uid == daemonSet;
  });
}

// A DaemonSet's pod is about to come to each node that suits it and lacks one.
void addMissingDaemons(fit::Host& host, const Site& site, const std::vector<Daemon>& daemons) {
  for (const auto& [uid, filter] : daemons) {
    if (!runsDaemon(site, uid) && filter.room(host) > 0) host.add({filter.pod()}, filter.demand());
  }
}

fit::Host blankOf(const Layout& layout, GroupId group, const std::vector<Daemon>& daemons) {
  fit::Catalog& catalog = layout.state.snapshot.catalog();
  fit::Host blank(layout.inventory.groups[group].templateNode, catalog);
  blank.fresh = true;
  const std::vector<HostId>& members = layout.models[group].hosts;
  if (!members.empty()) {
    for (const auto* pod : layout.sites[members.front()].pods) {
      if ((*pod)->owner != api::ClusterPod::Owner::Mirror) continue;
      blank.add({(*pod)->view}, catalog.demandOf(*(*pod)->view));
    }
  }
  addMissingDaemons(blank, {}, daemons);
  return blank;
}

void layOutGroup(Layout& layout, GroupId id, const std::vector<Daemon>& daemons, Footprint& used) {
  const NodeGroup& group = layout.inventory.groups[id];
  Model& model = layout.models[id];
  std::ranges::stable_sort(model.hosts, {}, [&](HostId host) { return layout.stageOf(host); });
  layout.state.targetSizes.push_back(group.targetSize);
  if (!group.templateNode) {
    used.front() += std::max(group.upcoming, 0);
    return;
  }
  model.blank = blankOf(layout, id, daemons);
  model.footprint = footprintOf(*group.templateNode, layout.inventory.policy.limits);
  // A machine that is no longer expected counts against the limits until it is removed.
  const auto withoutNode = std::int64_t{group.targetSize} - std::ssize(model.hosts);
  addTimes(used, model.footprint, std::max<std::int64_t>({withoutNode, group.upcoming, 0}));
  for (int i = 0; i < std::min(group.upcoming, kMaxMachinesAtOnce); ++i) {
    model.hosts.push_back(layout.state.snapshot.add(*model.blank));
    layout.state.ordered.push_back(id);
  }
}

}  // namespace

Layout::Layout(Inventory given) : inventory(std::move(given)), models(inventory.groups.size()) {
  fit::Catalog& catalog = state.snapshot.catalog();
  for (const auto& ns : inventory.namespaces) catalog.add(ns);
  for (const auto& volume : inventory.volumes) catalog.add(volume);
  for (const auto& claim : inventory.claims) catalog.add(claim);
  std::vector<Daemon> daemons;
  for (const auto& daemonSet : inventory.daemonSets) {
    if (daemonSet->metadata.deletionTimestamp) continue;
    daemons.push_back({daemonSet->metadata.uid, {created(*daemonSet->view), catalog}});
  }
  Footprint used(minimums(inventory.policy.limits).size());
  layOutNodes(*this, used);
  layOutPods(*this);
  for (HostId id = 0; id < sites.size(); ++id) {
    addMissingDaemons(state.snapshot.edit(id), sites[id], daemons);
  }
  for (GroupId group = 0; group < models.size(); ++group) layOutGroup(*this, group, daemons, used);
  rankModels(inventory, models);
  ceilings = maximums(inventory.policy.limits, used.front());
  for (const Bound& ceiling : ceilings) state.headroom.push_back(ceiling.amount);
  addTimes(state.headroom, used, -1);
}

std::optional<HostId> Layout::find(std::string_view node) const {
  const auto found = ids.find(node);
  return found == ids.end() ? std::nullopt : std::optional(found->second);
}

GroupId Layout::groupOf(const State& in, HostId id) const {
  return id < sites.size() ? sites[id].group : in.ordered[id - sites.size()];
}

GroupId Layout::findGroup(std::string_view name) const {
  const auto found = std::ranges::find(inventory.groups, name, &NodeGroup::name);
  return found == inventory.groups.end() ? kNoGroup
                                         : static_cast<GroupId>(found - inventory.groups.begin());
}

fit::Holder Layout::holderFor(const Key& request) {
  return holders.try_emplace(request, static_cast<fit::Holder>(holders.size()) + 1).first->second;
}

api::PodViewPtr Layout::created(const api::PodView& podTemplate, const StringMap& peer,
                                const std::string& standIn) const {
  Shared<api::LimitRange> ranges;
  for (const auto& range : inventory.limitRanges) {
    if (range->metadata.key.ns == podTemplate.ns) ranges.push_back(range);
  }
  const auto runtimeClass = [&](const std::string& name) {
    for (const auto& each : inventory.runtimeClasses) {
      if (each->metadata.key.name == name) return each;
    }
    return std::shared_ptr<const api::RuntimeClass>();
  };
  return fit::createdPod(podTemplate, {ranges, runtimeClass}, peer, standIn);
}

int Layout::affordable(const State& in, GroupId group) const {
  const int below =
      std::max(inventory.groups[group].maxSize, 0) - std::max(in.targetSizes[group], 0);
  return timesWithin(in.headroom, models[group].footprint, below);
}

HostId Layout::buy(State& in, GroupId group) const {
  ++in.targetSizes[group];
  addTimes(in.headroom, models[group].footprint, -1);
  in.ordered.push_back(group);
  return in.snapshot.add(*models[group].blank);
}

void Layout::cancel(State& in, HostId id) const {
  const GroupId group = std::exchange(in.ordered[id - sites.size()], kNoGroup);
  --in.targetSizes[group];
  addTimes(in.headroom, models[group].footprint, 1);
  if (id + 1 == in.snapshot.size()) {
    in.snapshot.removeLast();
    in.ordered.pop_back();
  } else {
    fit::Host& host = in.snapshot.edit(id);
    host.open = host.present = false;
  }
}

}  // namespace muster::capacity
