#include "engine/reach.h"

#include <algorithm>

#include "engine/overtaking.h"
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

std::optional<Line::Narrows> narrowsAtBooking(State& state, NodeId queue) {
  const Queue& record = state.queues[queue];
  if (!hasBookings(state, queue) || preempts(record)) return std::nullopt;
  const std::vector<Booked>& all = state.arenas[record.arena].booked;
  const auto booked = std::ranges::find(all, queue, &Booked::queue);
  const Time now = wholeSeconds(state.now);
  if (booked == all.end() || booked->start <= now) return std::nullopt;

  chargeLifts(state.ledger, booked->gone, -1);
  const Lanes room = widest(record, [&](CellId cell) -> Amount {
    const auto charge = std::ranges::find(booked->usage, cell, &Charge::cell);
    if (charge == booked->usage.end()) return kLargestAmount;
    return state.ledger.available(queue, cell, Promised) - charge->amount;
  });
  chargeLifts(state.ledger, booked->gone, +1);
  // One without a time is in the way of all.
  const std::int64_t limit =
      booked->start == kNever
          ? -1
          : std::chrono::ceil<std::chrono::seconds>(booked->start - now).count();
  return Line::Narrows{booked->precedence.place,
                       static_cast<std::int32_t>(std::min<std::int64_t>(limit, kEndless)), room};
}

void CohortRoom::measure(NodeId id, const Prospect& prospect) {
  cohort_ = prospect.cohort;
  layout_ = prospect.layout;
  lanes_ = widest(state_.queues[id], [&](CellId cell) {
    return state_.ledger.available(cohort_, state_.ledger.node(id).cells[cell].up, Held);
  });
}

Reach::Reach(const State& state, NodeId queue, TopShares& topShares)
    : state_(state), queue_(queue), topShares_(topShares) {
  const Queue& record = state.queues[queue];
  dependsOnPriority_ =
      !record.seats.empty() && record.preemption.withinClusterQueue != api::PreemptionPolicy::Never;
  if (state.options.fairSharing() &&
      record.preemption.reclaimWithinCohort != api::PreemptionPolicy::Never) {
    findContested();
  }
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

// Others give way only while some node on the way to the root stays within its quota, or below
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

void Reach::findContested() {
  const Queue& queue = state_.queues[queue_];
  // A lack of nodes makes every pair contested.
  if (queue.laneCells.size() < state_.ledger.node(queue_).cells.size() ||
      state_.placingQueues.contains(queue_)) {
    return contested_.push_back(kNone);
  }
  for (const LaneCell& each : queue.laneCells) {
    const Lane most = queue.most[each.lane];
    if (most > 0 && most >= roughly(state_.ledger.available(queue_, each.cell, Promised))) {
      contested_.push_back(each.pair);
    }
  }
}

Share Reach::topShare(NodeId cohort, PairId pair) {
  const auto [entry, added] = topShares_.try_emplace({cohort, pair});
  Share& top = entry->second;
  if (!added) return top;
  for (const NodeId child : state_.ledger.node(cohort).children) {
    const Share share = state_.ledger.share(child, Promised);
    if (share > top && (pair == kNone || state_.ledger.exceedsQuota(child, pair))) top = share;
  }
  return top;
}

// How much the node may borrow and stay below the share of a sibling that could give way.
Amount Reach::fairAllowance(NodeId id, const Ledger::Cell& cell) {
  const Ledger::Node& node = state_.ledger.node(id);
  Share top;
  for (const PairId pair : contested_) top = std::max(top, topShare(node.parent, pair));
  const Amount most = borrowableUpTo(top, node, cell);
  const bool ties = most > 0 && most != kUnlimited && node.shareOf(most, cell.resource) >= top;
  return ties ? most - 1 : most;
}

}  // namespace muster::engine
