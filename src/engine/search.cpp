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

bool Search::fits(bool mayBorrow) const {
  const auto& cells = ledger().node(queue_).cells;
  const auto withinQuota = [&](const Charge& charge) {
    return cells[charge.cell].used[Promised] + charge.amount <= cells[charge.cell].quota;
  };
  return (mayBorrow || std::ranges::all_of(usage_, withinQuota)) &&
         ledger().fits(queue_, usage_, Promised) &&
         (nodes_ == nullptr || nodes_->fits(NodeView::Soon));
}

Search::Cursor& Search::cursorOf(NodeId queue) {
  const auto [entry, added] = cursors_.try_emplace(queue);
  if (added && state_.ordersByUsage(queue)) {
    entry->second.byUsage = state_.queues[queue].seats;
    std::ranges::stable_sort(entry->second.byUsage, std::greater{}, [&](const Seat& seat) {
      return state_.locals[state_.workloads[seat.workload].local].history.score;
    });
  }
  return entry->second;
}

const std::vector<Seat>& Search::seatsOf(NodeId queue, const Cursor& cursor) const {
  return cursor.byUsage.empty() ? state_.queues[queue].seats : cursor.byUsage;
}

bool Search::isCandidate(NodeId queue, WorkloadId id) {
  if (!usesContested(id) || taken_.contains(id) || excluded_.contains(id)) return false;
  const Workload& workload = state_.workloads[id];
  if (domainsTried_ > 0 && !confinedTo_.contains(workload.identity->key)) return false;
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
    } else if (cursor.byUsage.empty() && (seat.priority > preemptor().priority ||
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
    using enum fit::topology::Tenure;
    state_.site.pretend(state_.workloads[id].identity->key, sign > 0 ? Leaving : Staying);
  }
  if (sign > 0) {
    taken_.insert(id);
  } else {
    taken_.erase(id);
  }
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
  const auto keyOf = [&](WorkloadId id) -> const Key& {
    return state_.workloads[id].identity->key;
  };
  while (!leads_.empty() && domainsTried_ < kMostDomainsTried) {
    ++domainsTried_;
    const WorkloadId lead = leads_.front();
    confinedTo_ = nodes_->neighboursOf(keyOf(lead));
    std::erase_if(leads_,
                  [&](WorkloadId id) { return id == lead || confinedTo_.contains(keyOf(id)); });
    if (confinedTo_.empty()) continue;
    excluded_.clear();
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
