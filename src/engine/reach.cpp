#include "engine/reach.h"

#include <algorithm>

#include "engine/planner.h"

namespace muster::engine {
namespace {

// A part takes one flavor, so a lane holds the most that any one flavor offers.
template <class RoomIn>
Lanes widest(const Queue& queue, RoomIn roomIn) {
  Lanes lanes{};
  for (const LaneCell& each : queue.laneCells) {
    lanes[each.lane] = std::max(lanes[each.lane], roughly(roomIn(each.cell)));
  }
  return lanes;
}

// How much of the cell's resource the node may borrow before its share passes the limit.
Amount borrowableUpTo(const Share& limit, const Ledger::Node& node, const Ledger::Cell& cell) {
  const double lendable = node.lendable[cell.resource];
  if (lendable == 0 || (limit.infinite && node.weight > 0)) return kUnlimited;
  constexpr double kRoundingMargin = 1 + 1e-9;
  const double ratio = limit.infinite ? limit.value : limit.value * node.weight;
  const double allowance = ratio * lendable / 1000 * kRoundingMargin;
  return allowance < approximately(kLargestAmount) ? static_cast<std::int64_t>(allowance)
                                                   : kUnlimited;
}

}  // namespace

Lanes roomToMatch(const State& state, NodeId queue, const Standing& rival) {
  const Ledger::Node& node = state.ledger.node(queue);
  const bool mayBorrow = rival.borrows || !state.options.nonBorrowersFirst;
  return widest(state.queues[queue], [&](CellId index) {
    const Ledger::Cell& cell = node.cells[index];
    return cell.quota - cell.used[Promised] +
           (mayBorrow ? borrowableUpTo(rival.share, node, cell) : 0);
  });
}

bool CohortRoom::rulesOut(NodeId id) {
  const Queue& queue = state_.queues[id];
  const Ledger::Node& node = state_.ledger.node(id);
  if (!queue.boundByCohort || node.parent == kNone) return false;
  const auto alike = [](const LaneCell& a, const LaneCell& b) {
    return a.lane == b.lane && a.pair == b.pair;
  };
  if (node.parent != cohort_ ||
      !std::ranges::equal(queue.laneCells, laidOutAs_->laneCells, alike)) {
    cohort_ = node.parent;
    laidOutAs_ = &queue;
    lanes_ = widest(queue, [&](CellId cell) {
      return state_.ledger.available(cohort_, node.cells[cell].up, Held);
    });
  }
  return std::none_of(queue.lines.begin(), queue.lines.end(),
                      [&](const auto& line) { return line.second.mayHaveWithin(lanes_); });
}

Reach::Reach(const State& state, NodeId queue, TopShares& topShares)
    : state_(state), queue_(queue), topShares_(topShares) {
  const Queue& record = state.queues[queue];
  dependsOnPriority_ =
      !record.seats.empty() && record.preemption.withinClusterQueue != api::PreemptionPolicy::Never;
  if (dependsOnPriority_) base_.resize(state.ledger.node(queue).cells.size());
  lanes_ = widest(record, [&](CellId cell) {
    const Amount room = withoutOwnVictims(cell);
    if (dependsOnPriority_) base_[cell] = room;
    return room;
  });
}

void Reach::compute(std::int32_t priority) {
  priority_ = priority;
  const Queue& queue = state_.queues[queue_];
  const bool equalsToo =
      queue.preemption.withinClusterQueue != api::PreemptionPolicy::LowerPriority;
  auto room = base_;
  for (const auto& [key, amount] : queue.seatedUsage) {
    if (key.first > priority || (key.first == priority && !equalsToo)) break;
    room[key.second] += amount;
  }
  lanes_ = widest(queue, [&](CellId cell) { return room[cell]; });
}

// Others give way only while some node on the way to the root stays within its quota, or within
// the share of its richest sibling.
Amount Reach::withoutOwnVictims(CellId index) {
  const Ledger& ledger = state_.ledger;
  const Queue& queue = state_.queues[queue_];
  if (!preempts(queue)) return ledger.available(queue_, index, Held);
  Amount room = ledger.available(queue_, index, Promised);
  const api::Preemption& policy = queue.preemption;
  if (policy.reclaimWithinCohort == api::PreemptionPolicy::Never) return room;
  const bool fair = state_.options.fairSharing();
  const Amount capacity = ledger.node(queue_).cells[index].capacity;
  if (!fair && policy.borrowWithinCohort.policy != api::PreemptionPolicy::Never) return capacity;
  Amount guardedBelow = 0;
  for (NodeId id = queue_; ledger.node(id).parent != kNone; id = ledger.node(id).parent) {
    const Ledger::Cell& cell = ledger.node(id).cells[index];
    const Amount allowance = fair ? fairAllowance(id, cell) : 0;
    room = std::max(room, guardedBelow + cell.quota - cell.used[Promised] + allowance);
    guardedBelow += std::max<Amount>(cell.guarded - cell.used[Promised], 0);
    index = cell.up;
  }
  return std::min(room, capacity);
}

// How much the node may borrow before its share passes every sibling's.
Amount Reach::fairAllowance(NodeId id, const Ledger::Cell& cell) {
  const Ledger::Node& node = state_.ledger.node(id);
  const auto [entry, added] = topShares_.try_emplace(node.parent);
  Share& top = entry->second;
  if (added) {
    for (const NodeId child : state_.ledger.node(node.parent).children) {
      top = std::max(top, state_.ledger.share(child, Promised));
    }
  }
  return borrowableUpTo(top, node, cell);
}

}  // namespace muster::engine
