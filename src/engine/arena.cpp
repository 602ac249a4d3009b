#include "engine/arena.h"

#include <algorithm>

namespace muster::engine {
namespace {

bool hasChecks(const Queue& queue) {
  return queue.object && !queue.spec().admissionChecksStrategy.admissionChecks.empty();
}

// Each arena's roots, by the names of its queues.
std::vector<std::vector<NodeId>> groupTrees(const State& state) {
  const bool sharesNodes = std::ranges::any_of(
      state.placingQueues, [&](NodeId id) { return state.queues[id].backfills(); });
  std::set<NodeId> timed;
  for (const auto& [name, id] : state.queueIds) {
    if (state.queues[id].backfills()) timed.insert(state.ledger.node(id).root);
  }
  std::vector<std::vector<NodeId>> groups(sharesNodes ? 1 : 0);
  std::set<NodeId> seen;
  for (const auto& [name, id] : state.queueIds) {
    const NodeId root = state.ledger.node(id).root;
    const bool placing = sharesNodes && state.placingTrees.contains(root);
    if (!(placing || timed.contains(root)) || !seen.insert(root).second) continue;
    (placing ? groups.front() : groups.emplace_back()).push_back(root);
  }
  return groups;
}

void joinArena(State& state, NodeId id, ArenaId arenaId) {
  Arena& arena = state.arenas[arenaId];
  Queue& queue = state.queues[id];
  queue.arena = arenaId;
  if (queue.backfills()) arena.backfillers.push_back(id);
  for (const Seat& seat : queue.seats) {
    const Workload& workload = state.workloads[seat.workload];
    Holding& holding = state.holdings[workload.holding];
    holding.endsBy = endOfHolding(queue, workload, holding);
    arena.endings.insert(endingOf(workload, holding));
  }
}

}  // namespace

std::vector<NodeId> drawArenas(State& state) {
  const std::vector<std::vector<NodeId>> groups = groupTrees(state);
  if (groups.empty() && state.arenas.empty()) return {};
  state.unexplained.merge(std::exchange(state.toldOfBookings, {}));
  std::vector<bool> wasInOne;
  wasInOne.reserve(state.queues.size());
  for (Queue& queue : state.queues) wasInOne.push_back(std::exchange(queue.arena, kNone) != kNone);
  state.arenas.assign(groups.size(), {});
  for (ArenaId id = 0; id < groups.size(); ++id) {
    state.arenas[id].roots = groups[id];
    for (const NodeId root : groups[id]) {
      state.queues[root].arena = id;
      state.woken.insert(root);
      for (const NodeId queue : state.ledger.node(root).queues) joinArena(state, queue, id);
    }
  }
  std::vector<NodeId> moved;
  for (const auto& [name, id] : state.queueIds) {
    if (wasInOne[id] != (state.queues[id].arena != kNone)) moved.push_back(id);
  }
  return moved;
}

std::optional<Duration> limitLeft(const Queue& queue, const Workload& workload) {
  static const api::QueueRules kNoRules;
  const api::QueueRules& rules = queue.object ? queue.object->rules : kNoRules;
  const std::optional<Duration> limit = rules.runTimeLimit(workload.maximumExecutionTimeSeconds);
  if (!limit) return std::nullopt;
  return std::max(*limit - std::chrono::seconds(workload.pastExecutionTimeSeconds), Duration(0));
}

std::int32_t waitingLimit(const Queue& queue, const Workload& workload) {
  const std::optional<Duration> left = limitLeft(queue, workload);
  if (!left || hasChecks(queue)) return kEndless;
  return static_cast<std::int32_t>(
      std::min<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(*left).count(), kEndless));
}

Time endOfRun(Time start, std::int32_t limit) {
  return start == kNever || limit == kEndless ? kNever : start + std::chrono::seconds(limit);
}

Time endOfHolding(const Queue& queue, const Workload& workload, const Holding& holding) {
  const std::optional<Duration> left = limitLeft(queue, workload);
  if (!left || (!holding.admittedAt && hasChecks(queue))) return kNever;
  return std::chrono::ceil<std::chrono::seconds>(holding.admittedAt.value_or(holding.reservedAt) +
                                                 *left);
}

bool mayBeBooked(const State& state, NodeId queue, WorkloadId id) {
  const ArenaId arenaId = state.queues[queue].arena;
  if (arenaId == kNone) return false;
  const Arena& arena = state.arenas[arenaId];
  return arena.stale || std::ranges::count(arena.booked, id, &Booked::workload) > 0;
}

}  // namespace muster::engine
