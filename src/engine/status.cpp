// What the engine tells of its queues.

#include <algorithm>
#include <cmath>

#include "engine/activity.h"
#include "engine/engine.h"
#include "engine/history.h"
#include "engine/objects.h"

namespace muster::engine {
namespace {

// Both catch up first, and give none unless the object exists.
NodeId findQueue(State& state, const std::string& name) {
  catchUp(state);
  const auto known = state.queueIds.find(name);
  return known != state.queueIds.end() && state.queues[known->second].object ? known->second
                                                                             : kNone;
}

LocalId findLocal(State& state, const Key& key) {
  catchUp(state);
  const auto known = state.localIds.find(key);
  return known != state.localIds.end() && state.locals[known->second].spec ? known->second : kNone;
}

Amount amountIn(const boost::container::flat_map<PairId, Amount>& amounts, PairId pair) {
  const auto entry = amounts.find(pair);
  return entry == amounts.end() ? 0 : entry->second;
}

// Every pair that the queue lists, in the order of its spec.
template <class UsedIn>
std::vector<api::FlavorUsage> usageReport(State& state, NodeId queue, bool showBorrowed,
                                          UsedIn usedIn) {
  std::vector<api::FlavorUsage> report;
  const auto& object = state.queues[queue].object;
  if (!object || !object->problem.empty()) return report;
  const Ledger::Node& node = state.ledger.node(queue);
  for (const api::ResourceGroup& group : object->spec.resourceGroups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      auto& resources = report.emplace_back(api::FlavorUsage{flavor.name}).resources;
      for (const api::ResourceQuota& quota : flavor.resources) {
        const Ledger::Cell& cell =
            node.cells[node.cellOf.at(state.ledger.pairId(flavor.name, quota.name))];
        const Amount used = usedIn(cell);
        const Amount borrowed = showBorrowed && node.parent != kNone ? used - cell.quota : 0;
        resources.push_back(
            {quota.name, quantityOf(quota.name, used), quantityOf(quota.name, borrowed)});
      }
    }
  }
  return report;
}

api::Conditions activeCondition(const Activity& activity) {
  return {{.type = "Active",
           .status = activity.active() ? "True" : "False",
           .reason = activity.reason,
           .message = activity.message}};
}

std::optional<api::FairSharingStatus> shareStatus(const State& state, NodeId id) {
  if (!state.options.fairSharing()) return std::nullopt;
  const Share share = state.ledger.share(id, Held);
  const bool countable = !share.infinite && share.value < approximately(kLargestAmount);
  return api::FairSharingStatus{countable ? static_cast<std::int64_t>(std::ceil(share.value))
                                          : std::numeric_limits<std::int64_t>::max()};
}

// Merges the LocalQueues' waiting Workloads, and lists those of `only`, or of all.
std::vector<PendingWorkload> listPending(const State& state, NodeId queue, LocalId only,
                                         std::size_t offset, std::size_t limit) {
  struct Cursor {
    LocalId local;
    double score;
    CompactSet<Place>::const_iterator next;
    std::size_t position = 0;
  };
  const auto later = [](const Cursor& a, const Cursor& b) {
    return a.score != b.score ? a.score > b.score : *b.next < *a.next;
  };
  std::vector<Cursor> heap;
  for (const LocalId id : state.queues[queue].locals) {
    const Local& local = state.locals[id];
    if (local.waiting.empty()) continue;
    heap.push_back(
        {id, state.ordersByUsage(queue) ? local.history.score : 0, local.waiting.begin()});
  }
  std::make_heap(heap.begin(), heap.end(), later);
  std::vector<PendingWorkload> page;
  for (std::size_t position = 0; !heap.empty() && page.size() < limit; ++position) {
    std::pop_heap(heap.begin(), heap.end(), later);
    Cursor& cursor = heap.back();
    const Local& local = state.locals[cursor.local];
    if (only == kNone ? position >= offset : only == cursor.local && cursor.position >= offset) {
      page.push_back({state.workloads[cursor.next->workload].identity.key, cursor.next->priority,
                      local.key.name, position, cursor.position});
    }
    ++cursor.position;
    if (++cursor.next != local.waiting.end()) {
      std::push_heap(heap.begin(), heap.end(), later);
    } else if (cursor.local == only) {
      break;
    } else {
      heap.pop_back();
    }
  }
  return page;
}

void addPending(const State& state, LocalId id, PendingTotals& totals) {
  const Local& local = state.locals[id];
  const Queue& queue = state.queues[local.queue];
  auto active = static_cast<std::int32_t>(std::ranges::count_if(
      queue.claimants, [&](WorkloadId each) { return state.workloads[each].local == id; }));
  if (local.inLine > 0 && queue.strict) active += local.inLine;
  totals.active += active;
  totals.setAside += static_cast<std::int32_t>(local.waiting.size()) - active;
  for (const auto& [resource, amount] : local.requested) {
    Quantity& total = totals.resources[resource];
    total = total + quantityOf(resource, amount);
  }
}

}  // namespace

bool Engine::wouldOvercommit(const api::Admission& admission) const {
  State& state = *state_;
  const NodeId queue = findQueue(state, admission.clusterQueue);
  if (queue == kNone) return true;
  const Ledger::Node& node = state.ledger.node(queue);
  Usage usage;
  for (const api::PodSetAssignment& assignment : admission.podSetAssignments) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      const auto used = assignment.resourceUsage.find(resource);
      if (used == assignment.resourceUsage.end() || used->second.sign() <= 0) continue;
      const auto cell = node.cellOf.find(state.ledger.pairId(flavor, resource));
      if (cell == node.cellOf.end() || !node.cells[cell->second].listed) return true;
      addCharge(usage, {cell->first, cell->second, amountOf(resource, used->second)});
    }
  }
  return !state.ledger.fits(queue, usage, Held);
}

bool Engine::holdsQuotaIn(const std::string& clusterQueue) const {
  const auto known = state_->queueIds.find(clusterQueue);
  return known != state_->queueIds.end() && state_->queues[known->second].counts.reserving > 0;
}

ChangedQueues Engine::takeChangedQueues() {
  State& state = *state_;
  catchUp(state);
  ChangedQueues changed;
  std::set<NodeId> cohorts;
  for (const NodeId id : std::exchange(state.changedNodes, {})) {
    const Ledger::Node& node = state.ledger.node(id);
    if (state.queues[id].object) changed.clusterQueues.push_back(node.name);
    if (!node.isQueue) cohorts.insert(id);
    if (!state.options.fairSharing()) continue;
    NodeId above = node.parent;
    while (above != kNone && cohorts.insert(above).second) above = state.ledger.node(above).parent;
  }
  for (const NodeId id : cohorts) {
    const std::string& name = state.ledger.node(id).name;
    if (state.cohorts.at(name).spec) changed.cohorts.push_back(name);
  }
  for (const LocalId id : std::exchange(state.changedLocals, {})) {
    if (state.locals[id].spec) changed.localQueues.push_back(state.locals[id].key);
  }
  return changed;
}

api::ClusterQueueStatus Engine::clusterQueueStatus(const std::string& name) const {
  State& state = *state_;
  const NodeId id = findQueue(state, name);
  if (id == kNone) return {};
  const Queue& queue = state.queues[id];
  api::ClusterQueueStatus status{
      .conditions = activeCondition(queue.activity),
      .flavorsReservation =
          usageReport(state, id, true, [](const Ledger::Cell& cell) { return cell.used[Held]; }),
      .flavorsUsage = usageReport(state, id, true,
                                  [&](const Ledger::Cell& cell) {
                                    return amountIn(queue.counts.admittedUsage, cell.pair);
                                  }),
      .reservingWorkloads = queue.counts.reserving,
      .admittedWorkloads = queue.counts.admitted,
      .fairSharing = shareStatus(state, id)};
  for (const LocalId local : queue.locals) {
    status.pendingWorkloads += static_cast<std::int32_t>(state.locals[local].waiting.size());
  }
  return status;
}

api::LocalQueueStatus Engine::localQueueStatus(const Key& key) const {
  State& state = *state_;
  const LocalId id = findLocal(state, key);
  if (id == kNone) return {};
  const Local& local = state.locals[id];
  const auto reportOf = [&](const boost::container::flat_map<PairId, Amount>& amounts) {
    return usageReport(state, local.queue, false,
                       [&](const Ledger::Cell& cell) { return amountIn(amounts, cell.pair); });
  };
  api::LocalQueueStatus status{.conditions = activeCondition(localActivityOf(state, local)),
                               .flavorsReservation = reportOf(local.reservedUsage),
                               .flavorsUsage = reportOf(local.counts.admittedUsage),
                               .pendingWorkloads = static_cast<std::int32_t>(local.waiting.size()),
                               .reservingWorkloads = local.counts.reserving,
                               .admittedWorkloads = local.counts.admitted};
  if (local.history.lastUpdate) {
    status.fairSharing = {.admissionFairSharingStatus = historyStatus(local.history)};
  }
  return status;
}

api::CohortStatus Engine::cohortStatus(const std::string& name) const {
  catchUp(*state_);
  const auto known = state_->cohorts.find(name);
  if (known == state_->cohorts.end()) return {};
  return {shareStatus(*state_, known->second.node)};
}

std::optional<double> Engine::weightedUsage(const Key& localQueue) const {
  const LocalId id = findLocal(*state_, localQueue);
  if (id == kNone || !state_->ordersByUsage(state_->locals[id].queue)) return std::nullopt;
  return state_->locals[id].history.score;
}

std::optional<std::vector<PendingWorkload>> Engine::pendingInOrder(const std::string& clusterQueue,
                                                                   std::size_t offset,
                                                                   std::size_t limit) const {
  const NodeId id = findQueue(*state_, clusterQueue);
  if (id == kNone) return std::nullopt;
  return listPending(*state_, id, kNone, offset, limit);
}

std::optional<std::vector<PendingWorkload>> Engine::pendingInLocalQueue(const Key& localQueue,
                                                                        std::size_t offset,
                                                                        std::size_t limit) const {
  const LocalId id = findLocal(*state_, localQueue);
  if (id == kNone) return std::nullopt;
  return listPending(*state_, state_->locals[id].queue, id, offset, limit);
}

PendingTotals Engine::pendingTotals(const std::string& clusterQueue) const {
  PendingTotals totals;
  if (const NodeId id = findQueue(*state_, clusterQueue); id != kNone) {
    for (const LocalId local : state_->queues[id].locals) addPending(*state_, local, totals);
  }
  return totals;
}

PendingTotals Engine::localPendingTotals(const Key& localQueue) const {
  PendingTotals totals;
  if (const LocalId id = findLocal(*state_, localQueue); id != kNone)
    addPending(*state_, id, totals);
  return totals;
}

}  // namespace muster::engine
