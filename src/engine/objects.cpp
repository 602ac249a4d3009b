#include "engine/objects.h"

#include <algorithm>

#include "engine/activity.h"
#include "engine/arena.h"
#include "engine/engine.h"
#include "engine/history.h"
#include "engine/planner.h"
#include "engine/workloads.h"

namespace muster::engine {
namespace {

NodeId addNode(State& state, const std::string& name, bool isQueue) {
  const NodeId id = state.ledger.addNode(name, isQueue);
  if (id >= state.queues.size()) state.queues.resize(id + 1);
  state.prospects.resize(state.queues.size());
  return id;
}

Cohort& cohortNamed(State& state, const std::string& name) {
  Cohort& cohort = state.cohorts[name];
  if (cohort.node == kNone) cohort.node = addNode(state, name, false);
  return cohort;
}

Amount limitOf(const std::string& resource, const std::optional<Quantity>& limit) {
  return limit ? amountOf(resource, *limit) : kUnlimited;
}

void defineNode(State& state, NodeId id, const std::string& parentName,
                const api::FairSharing& sharing, const std::vector<api::ResourceGroup>& groups) {
  Ledger& ledger = state.ledger;
  state.objectsChanged = true;
  state.editedNodes.insert(id);
  if (const NodeId old = ledger.node(id).declaredParent; old != kNone)
    state.editedNodes.insert(old);
  const NodeId parent = parentName.empty() ? kNone : cohortNamed(state, parentName).node;
  ledger.define(id, parent, std::max(sharing.weight.approximate(), 0.0));
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources) {
        ledger.list(
            id, ledger.pairId(flavor.name, quota.name),
            {amountOf(quota.name, quota.nominalQuota), limitOf(quota.name, quota.borrowingLimit),
             limitOf(quota.name, quota.lendingLimit)});
      }
    }
  }
}

void refileQueue(State& state, NodeId id) {
  for (const LocalId local : state.queues[id].locals) {
    refileWaiting(state, local);
    state.changedLocals.insert(local);
    state.historyUnstarted |= state.ordersByUsage(id) && !state.locals[local].history.lastUpdate;
  }
  state.changedNodes.insert(id);
}

std::shared_ptr<const fit::topology::Levels> levelsOf(const State& state,
                                                      const api::ResourceFlavor& flavor) {
  const std::string& topology = flavor.spec.topologyName;
  return topology.empty() ? nullptr : state.topologies.at(topology);
}

std::shared_ptr<const Groups> resolveGroups(State& state, NodeId id) {
  Groups groups;
  std::size_t lane = 0;
  for (const api::ResourceGroup& declared : state.queues[id].spec().resourceGroups) {
    Group& group = groups.emplace_back(Group{declared.coveredResources, {}, lane});
    lane += group.resources.size();
    for (const api::FlavorQuotas& quotas : declared.flavors) {
      Group::Flavor& flavor = group.flavors.emplace_back();
      flavor.object = state.flavors.at(quotas.name);
      flavor.levels = levelsOf(state, *flavor.object);
      flavor.delays = findsNodesLater(state, state.queues[id].spec(), quotas.name);
      for (const std::string& resource : group.resources) {
        const PairId pair = state.ledger.pairId(quotas.name, resource);
        flavor.cells.push_back({pair, state.ledger.node(id).cellOf.at(pair)});
      }
    }
  }
  return std::make_shared<const Groups>(std::move(groups));
}

bool limitsLending(const api::ClusterQueueSpec& spec) {
  for (const api::ResourceGroup& group : spec.resourceGroups) {
    for (const auto& flavor : group.flavors) {
      for (const auto& quota : flavor.resources) {
        if (quota.lendingLimit) return true;
      }
    }
  }
  return false;
}

LayoutId layoutOf(State& state, const Queue& queue) {
  if (queue.strict || preempts(queue) || limitsLending(queue.spec())) return kNone;
  std::vector<std::pair<std::uint32_t, PairId>> pairs;
  pairs.reserve(queue.laneCells.size());
  for (const LaneCell& each : queue.laneCells) pairs.emplace_back(each.lane, each.pair);
  const auto next = static_cast<LayoutId>(state.layouts.size());
  return state.layouts.try_emplace(std::move(pairs), next).first->second;
}

void copyForTurns(State& state, Queue& queue) {
  queue.strict =
      queue.spec().queueingStrategy == api::QueueingStrategy::StrictFIFO && !queue.backfills();
  queue.preemption = queue.spec().preemption;
  queue.most = {};
  queue.laneCells.clear();
  for (const Group& group : *queue.groups) {
    for (const Group::Flavor& flavor : group.flavors) {
      for (std::size_t i = 0; i < flavor.cells.size() && group.firstLane + i < kLanes; ++i) {
        queue.laneCells.push_back({static_cast<std::uint32_t>(group.firstLane + i),
                                   flavor.cells[i].cell, flavor.cells[i].pair});
      }
    }
  }
  queue.layout = layoutOf(state, queue);
}

bool flavorsAreCurrent(const State& state, const Groups& groups) {
  return std::ranges::all_of(groups, [&](const Group& group) {
    return std::ranges::all_of(group.flavors, [&](const Group::Flavor& flavor) {
      return state.flavors.at(flavor.object->metadata.key.name) == flavor.object &&
             levelsOf(state, *flavor.object) == flavor.levels;
    });
  });
}

void reviewQueue(State& state, NodeId id) {
  Queue& queue = state.queues[id];
  Activity activity = activityOf(state, id);
  const bool same = activity == queue.activity && !state.editedNodes.contains(id);
  if (same && (!queue.groups || flavorsAreCurrent(state, *queue.groups))) return;
  queue.activity = std::move(activity);
  queue.groups = queue.activity.active() ? resolveGroups(state, id) : nullptr;
  if (queue.groups) copyForTurns(state, queue);
  state.placingQueues.erase(id);
  if (queue.groups && hasTopology(*queue.groups)) state.placingQueues.insert(id);
  refileQueue(state, id);
}

// A share depends on the quota of the whole tree.
void markTreeChanged(State& state, NodeId id) {
  state.changedNodes.insert(id);
  for (const NodeId child : state.ledger.node(id).children) markTreeChanged(state, child);
}

void dropNode(State& state, NodeId id) {
  state.ledger.removeNode(id);
  state.queues[id] = {};
  for (auto* nodes : {&state.reshaped, &state.woken, &state.parked, &state.changedNodes}) {
    nodes->erase(id);
  }
  state.alarms.erase(id);
}

// A node without an object has no parent, so dropping it changes no tree.
void dropUnusedNodes(State& state) {
  std::vector<bool> named(state.queues.size());
  for (NodeId id = 0; id < named.size(); ++id) {
    const NodeId parent = state.ledger.node(id).declaredParent;
    if (parent != kNone) named[parent] = true;
  }
  std::erase_if(state.cohorts, [&](const auto& entry) {
    const bool unused = !entry.second.spec && !named[entry.second.node];
    if (unused) dropNode(state, entry.second.node);
    return unused;
  });
  std::erase_if(state.queueIds, [&](const auto& entry) {
    const Queue& queue = state.queues[entry.second];
    const bool unused = !queue.object && queue.locals.empty() && queue.counts.reserving == 0;
    if (unused) dropNode(state, entry.second);
    return unused;
  });
}

void moveLocal(State& state, LocalId id, NodeId queue) {
  refileWaiting(state, id);
  Local& local = state.locals[id];
  if (local.queue != kNone) {
    state.queues[local.queue].locals.erase(id);
    state.changedNodes.insert(local.queue);
  }
  local.queue = queue;
  if (queue != kNone) {
    state.queues[queue].locals.insert(id);
    state.changedNodes.insert(queue);
  }
  state.changedLocals.insert(id);
}

void refileNamespace(State& state, const std::string& name) {
  for (auto entry = state.localIds.lower_bound({name, ""});
       entry != state.localIds.end() && entry->first.ns == name; ++entry) {
    refileWaiting(state, entry->second);
  }
}

}  // namespace

NodeId queueNamed(State& state, const std::string& name) {
  if (const auto known = state.queueIds.find(name); known != state.queueIds.end()) {
    return known->second;
  }
  return state.queueIds[name] = addNode(state, name, true);
}

LocalId localNamed(State& state, const Key& key) {
  const auto [entry, added] = state.localIds.try_emplace(key);
  if (added) entry->second = state.locals.add({.key = key});
  return entry->second;
}

void dropLocalIfUnused(State& state, LocalId id) {
  const Local& local = state.locals[id];
  if (local.spec || !local.waiting.empty() || local.counts.reserving > 0) return;
  state.localIds.erase(local.key);
  state.changedLocals.erase(id);
  state.locals.remove(id);
}

void catchUp(State& state) {
  if (!state.ledger.stale() && !state.objectsChanged) return;
  std::ranges::fill(state.prospects, Prospect{});
  // By the old links, since an edit that closes a cycle cuts all below it loose.
  for (const NodeId id : state.editedNodes) markTreeChanged(state, id);
  if (state.ledger.stale()) state.ledger.relink();
  if (!state.objectsChanged) return;
  for (const auto& [name, id] : state.queueIds) reviewQueue(state, id);
  std::set<NodeId> roots;
  for (const NodeId id : state.editedNodes) roots.insert(state.ledger.node(id).root);
  for (const NodeId root : roots) markTreeChanged(state, root);
  state.reshaped.merge(roots);
  state.editedNodes.clear();
  state.objectsChanged = false;
  dropUnusedNodes(state);
  state.placingTrees.clear();
  for (const NodeId id : state.placingQueues) {
    state.placingTrees[state.ledger.node(id).root].push_back(id);
  }
  for (const NodeId id : drawArenas(state)) refileQueue(state, id);
}

void Engine::setFlavor(const api::ResourceFlavor& flavor) {
  auto& known = state_->flavors[flavor.metadata.key.name];
  if (known && known->spec == flavor.spec && known->problem == flavor.problem) return;
  known = std::make_shared<const api::ResourceFlavor>(
      api::ResourceFlavor{{.key = flavor.metadata.key}, flavor.spec, flavor.problem});
  state_->objectsChanged = true;
}

void Engine::removeFlavor(const std::string& name) {
  state_->objectsChanged |= state_->flavors.erase(name) > 0;
}

void Engine::setCohort(const api::Cohort& cohort) {
  if (!state_->options.cohortObjects) return;
  Cohort& known = cohortNamed(*state_, cohort.metadata.key.name);
  std::string problem = problemOf(cohort);
  if (known.spec == cohort.spec && known.problem == problem) return;
  known.spec = cohort.spec;
  known.problem = std::move(problem);
  const api::CohortSpec& spec = cohort.spec;
  defineNode(*state_, known.node, spec.parentName, spec.fairSharing,
             known.problem.empty() ? spec.resourceGroups : std::vector<api::ResourceGroup>{});
}

void Engine::removeCohort(const std::string& name) {
  const auto known = state_->cohorts.find(name);
  if (known == state_->cohorts.end() || !known->second.spec) return;
  known->second = {.node = known->second.node};
  defineNode(*state_, known->second.node, "", {}, {});
}

void Engine::setClusterQueue(const api::ClusterQueue& queue) {
  const NodeId id = queueNamed(*state_, queue.metadata.key.name);
  QueueObject object = objectOf(queue);
  auto& known = state_->queues[id].object;
  if (known && *known == object) return;
  const bool usable = object.problem.empty();
  known = std::make_shared<const QueueObject>(std::move(object));
  const api::ClusterQueueSpec& spec = queue.spec;
  defineNode(*state_, id, spec.cohortName, spec.fairSharing,
             usable ? spec.resourceGroups : std::vector<api::ResourceGroup>{});
}

void Engine::removeClusterQueue(const std::string& name) {
  const auto known = state_->queueIds.find(name);
  if (known == state_->queueIds.end() || !state_->queues[known->second].object) return;
  state_->queues[known->second].object = nullptr;
  defineNode(*state_, known->second, "", {}, {});
}

void Engine::setLocalQueue(const api::LocalQueue& queue) {
  State& state = *state_;
  const LocalId id = localNamed(state, queue.metadata.key);
  Local& local = state.locals[id];
  std::string problem = problemOf(queue);
  if (local.spec != queue.spec || local.problem != problem) {
    local.spec = queue.spec;
    local.problem = std::move(problem);
    moveLocal(state, id, queueNamed(state, queue.spec.clusterQueue));
  }
  restoreHistory(state, id, queue.status);
}

void Engine::removeLocalQueue(const Key& key) {
  const auto known = state_->localIds.find(key);
  if (known == state_->localIds.end() || !state_->locals[known->second].spec) return;
  Local& local = state_->locals[known->second];
  local.spec.reset();
  local.hold = {};
  local.history = {.penalized = std::move(local.history.penalized)};
  moveLocal(*state_, known->second, kNone);
  dropLocalIfUnused(*state_, known->second);
}

void Engine::setHold(const Key& localQueue, Hold hold) {
  const auto known = state_->localIds.find(localQueue);
  if (known == state_->localIds.end()) return;
  Local& local = state_->locals[known->second];
  if (!local.spec || local.hold == hold) return;
  local.hold = std::move(hold);
  moveLocal(*state_, known->second, local.queue);
}

void Engine::setAdmissionCheck(const api::AdmissionCheck& check) {
  const Check next{
      check.spec.controllerName,
      check.problem.empty() && api::isConditionTrue(check.status.conditions, "Active")};
  const auto [known, added] = state_->checks.try_emplace(check.metadata.key.name);
  state_->objectsChanged |= added || known->second != next;
  known->second = next;
}

void Engine::removeAdmissionCheck(const std::string& name) {
  state_->objectsChanged |= state_->checks.erase(name) > 0;
}

void Engine::setTopology(const api::Topology& topology) {
  fit::topology::Levels levels;
  levels.reserve(topology.spec.levels.size());
  for (const api::TopologyLevel& level : topology.spec.levels) levels.push_back(level.nodeLabel);
  if (levels.empty() || !topology.problem.empty())
    return removeTopology(topology.metadata.key.name);
  auto& known = state_->topologies[topology.metadata.key.name];
  if (known && *known == levels) return;
  known = std::make_shared<const fit::topology::Levels>(std::move(levels));
  state_->objectsChanged = true;
}

void Engine::removeTopology(const std::string& name) {
  state_->objectsChanged |= state_->topologies.erase(name) > 0;
}

void Engine::setNamespace(const std::string& name, const StringMap& labels) {
  StringMap& known = state_->namespaces[name];
  if (known == labels) return;
  known = labels;
  refileNamespace(*state_, name);
}

void Engine::removeNamespace(const std::string& name) {
  if (state_->namespaces.erase(name) > 0) refileNamespace(*state_, name);
}

}  // namespace muster::engine
