#include "engine/search.h"

#include <algorithm>

namespace muster::engine {

bool outranks(api::PreemptionPolicy policy, const Place& preemptor, const Place& other) {
  switch (policy) {
    case api::PreemptionPolicy::Never: return false;
    case api::PreemptionPolicy::LowerPriority: return preemptor.priority > other.priority;
    case api::PreemptionPolicy::LowerOrNewerEqualPriority:
      // Within one second, arrival orders a queue but is no ground for an eviction.
      return preemptor.priority != other.priority ? preemptor.priority > other.priority
                                                  : preemptor.time < other.time;
    case api::PreemptionPolicy::Any: return true;
  }
  return false;
}

Search::Search(State& state, NodeId queue, WorkloadId preemptor, const Usage& usage, View view,
               Time now, Placer* nodes)
    : state_(state),
      queue_(queue),
      preemptor_(state.workloads[preemptor]),
      usage_(usage),
      now_(now),
      nodes_(nodes),
      lacksNodes_(nodes != nullptr && !nodes->fits(view == Held ? NodeView::Now : NodeView::Soon)) {
  for (const Charge& charge : usage) {
    if (lacksNodes_ || charge.amount > ledger().available(queue, charge.cell, view)) {
      contested_.push_back(charge);
    }
  }
}

Search::~Search() {
  startOver();
  showLiftsToNodes();
}

bool Search::borrows(NodeId node) const {
  return std::ranges::any_of(
      contested_, [&](const Charge& charge) { return ledger().exceedsQuota(node, charge.pair); });
}

bool Search::usesContested(WorkloadId id) const {
  const Holding& holding = state_.holdings[state_.workloads[id].holding];
  // Another flavor may have the same nodes.
  if (lacksNodes_ && holding.berths) return true;
  const Usage& held = holding.usage;
  return std::ranges::find_first_of(held, contested_, {}, &Charge::pair, &Charge::pair) !=
         held.end();
}

bool Search::fits(bool mayBorrow) {
  const auto& cells = ledger().node(queue_).cells;
  const auto withinQuota = [&](const Charge& charge) {
    return cells[charge.cell].used[Promised] + charge.amount <= cells[charge.cell].quota;
  };
  if (!mayBorrow && !std::ranges::all_of(usage_, withinQuota)) return false;
  if (!ledger().fits(queue_, usage_, Promised)) return false;
  showLiftsToNodes();
  return nodes_ == nullptr || nodes_->fits(NodeView::Soon);
}

Search::Cursor& Search::cursorOf(NodeId queue) {
  const auto [entry, added] = cursors_.try_emplace(queue);
  Cursor& cursor = entry->second;
  if (!added) return cursor;
  if (!confinedTo_.empty()) {
    cursor.own.emplace();
    for (const WorkloadId id : confinedTo_) {
      const Workload& workload = state_.workloads[id];
      const Holding& holding = state_.holdings[workload.holding];
      if (holding.queue == queue) cursor.own->push_back(seatOf(workload, holding));
    }
    std::sort(cursor.own->begin(), cursor.own->end());
  }
  cursor.byUsage = state_.ordersByUsage(queue);
  if (cursor.byUsage) {
    if (!cursor.own) cursor.own = state_.queues[queue].seats;
    std::ranges::stable_sort(*cursor.own, std::greater{}, [&](const Seat& seat) {
      return state_.locals[state_.workloads[seat.workload].local].history.score;
    });
  }
  return cursor;
}

const std::vector<Seat>& Search::seatsOf(NodeId queue, const Cursor& cursor) const {
  return cursor.own ? *cursor.own : state_.queues[queue].seats;
}

bool Search::isCandidate(NodeId queue, WorkloadId id) {
  if (!usesContested(id) || taken_.contains(id) || excluded_.contains(id)) return false;
  const Workload& workload = state_.workloads[id];
  if (std::ranges::binary_search(preemptor_.evicted, workload.serial)) return false;
  const std::optional<Duration>& minRuntime = state_.queues[queue].object->rules.minRuntime;
  const std::optional<Time>& admittedAt = state_.holdings[workload.holding].admittedAt;
  if (!minRuntime || !admittedAt || now_ >= *admittedAt + *minRuntime) return true;
  Time& alarm = state_.alarms.try_emplace(queue_, Time::max()).first->second;
  alarm = std::min(alarm, *admittedAt + *minRuntime);
  return false;
}

const Seat* Search::peek(NodeId queue) {
  const auto rule = queue == queue_ ? policy().withinClusterQueue : policy().reclaimWithinCohort;
  if (rule == api::PreemptionPolicy::Never) return nullptr;
  Cursor& cursor = cursorOf(queue);
  const std::vector<Seat>& seats = seatsOf(queue, cursor);
  for (; cursor.next < seats.size(); ++cursor.next) {
    const Seat& seat = seats[cursor.next];
    if (cursor.checked) return &seat;
    if (outranks(rule, preemptor(), state_.workloads[seat.workload].place)) {
      cursor.checked = isCandidate(queue, seat.workload);
      if (cursor.checked) return &seat;
    } else if (!cursor.byUsage && (seat.priority > preemptor().priority ||
                                   rule == api::PreemptionPolicy::LowerPriority)) {
      break;
    }
  }
  return nullptr;
}

void Search::pass(NodeId queue) {
  Cursor& cursor = cursorOf(queue);
  ++cursor.next;
  cursor.checked = false;
}

void Search::lift(WorkloadId id, int sign) {
  const Holding& holding = state_.holdings[state_.workloads[id].holding];
  ledger().charge(holding.queue, holding.usage, Promised, -sign);
  if (nodes_ != nullptr && holding.berths) {
    if (!unshown_.empty() && unshown_.back() == id) {
      unshown_.pop_back();
    } else {
      unshown_.push_back(id);
    }
  }
  if (sign > 0) {
    taken_.insert(id);
  } else {
    taken_.erase(id);
  }
}

void Search::showLiftsToNodes() {
  using enum fit::topology::Tenure;
  for (const WorkloadId id : unshown_) {
    state_.site.pretend(keyOf(id), taken_.contains(id) ? Leaving : Staying);
  }
  unshown_.clear();
}

void Search::take(NodeId queue, const char* reason) {
  victims_.push_back({peek(queue)->workload, reason});
  if (lacksNodes_ && queue != queue_ && domainsTried_ == 0)
    leads_.push_back(victims_.back().workload);
  lift(victims_.back().workload, +1);
  pass(queue);
}

void Search::untakeLast() {
  lift(victims_.back().workload, -1);
  victims_.pop_back();
}

void Search::rewind() {
  for (auto& [queue, cursor] : cursors_) {
    cursor.next = 0;
    cursor.checked = false;
  }
}

void Search::startOver() {
  while (!victims_.empty()) untakeLast();
  rewind();
}

bool Search::confineToNextDomain() {
  constexpr int kMostDomainsTried = 8;
  while (!leads_.empty() && domainsTried_ < kMostDomainsTried) {
    ++domainsTried_;
    const WorkloadId lead = leads_.front();
    confinedTo_.clear();
    for (const Key* key : nodes_->neighboursOf(keyOf(lead))) {
      const WorkloadId id = state_.workloadIds.at(*key);
      const HoldingId holding = state_.workloads[id].holding;
      if (holding != kNone && !state_.holdings[holding].leaving) confinedTo_.push_back(id);
    }
    std::ranges::sort(confinedTo_);
    std::erase_if(leads_, [&](WorkloadId id) {
      return id == lead || std::ranges::binary_search(confinedTo_, id);
    });
    if (confinedTo_.empty()) continue;
    excluded_.clear();
    cursors_.clear();
    startOver();
    return true;
  }
  return false;
}

std::vector<WorkloadId> Search::spare(bool mayBorrow) {
  std::vector<WorkloadId> spared;
  std::for_each(victims_.rbegin(), victims_.rend(), [&](const Victim& victim) {
    lift(victim.workload, -1);
    if (fits(mayBorrow)) return spared.push_back(victim.workload);
    lift(victim.workload, +1);
  });
  std::erase_if(victims_, [&](const Victim& victim) { return !taken_.contains(victim.workload); });
  return spared;
}

}  // namespace muster::engine
