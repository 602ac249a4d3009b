#include "engine/workloads.h"

#include <algorithm>

#include "engine/arena.h"
#include "engine/history.h"

namespace muster::engine {
namespace {

template <class Map, class Key>
void addTo(Map& map, const Key& key, Amount amount) {
  const auto entry = map.try_emplace(key).first;
  entry->second += amount;
  if (entry->second == 0) map.erase(entry);
}

void countWaiting(State& state, const Workload& workload, int sign) {
  if (state.quiet) return;
  Local& local = state.locals[workload.local];
  for (const PodSetDemand& podSet : state.shapes[workload.shape].demand->podSets) {
    for (const auto& [resource, quantity] : podSet.perPod) {
      addTo(local.requested, resource, amountOf(resource, quantity) * podSet.count * sign);
    }
  }
  state.changedLocals.insert(workload.local);
  if (local.queue != kNone) state.changedNodes.insert(local.queue);
}

void countHolding(Counts& counts, const Holding& holding, int sign) {
  counts.reserving += sign;
  if (!holding.admittedAt) return;
  counts.admitted += sign;
  for (const Charge& charge : holding.usage) {
    addTo(counts.admittedUsage, charge.pair, sign * charge.amount);
  }
}

void bookSeat(State& state, const Workload& workload, const Holding& holding, int sign) {
  Queue& queue = state.queues[holding.queue];
  const Seat seat = seatOf(workload, holding);
  const auto place = std::lower_bound(queue.seats.begin(), queue.seats.end(), seat);
  if (sign > 0) {
    queue.seats.insert(place, seat);
  } else {
    queue.seats.erase(place);
  }
  for (const Charge& charge : holding.usage) {
    addTo(queue.seatedUsage, std::pair(seat.priority, charge.cell), sign * charge.amount);
  }
  promise(state, holding.queue, holding.usage, sign);
}

void bookLeaver(State& state, WorkloadId id, const Holding& holding, int sign) {
  std::set<WorkloadId>& leavers = state.queues[holding.queue].leavers;
  if (sign > 0) {
    leavers.insert(id);
  } else {
    leavers.erase(id);
  }
  if (!holding.preemptor.empty()) addTo(state.victimsLeaving, holding.preemptor, sign);
}

// What depends on how far the Workload has come, and not on its place in the ledger.
void countProgress(State& state, const Workload& workload, const Holding& holding, int sign) {
  Local& local = state.locals[workload.local];
  countHolding(state.queues[holding.queue].counts, holding, sign);
  countHolding(local.counts, holding, sign);
  if (holding.penalty) {
    for (const Charge& charge : holding.usage) {
      addTo(local.history.penalized, charge.pair, sign * charge.amount);
    }
    rescore(state, workload.local);
  }
  if (!holding.podsReady) state.unready += sign;
  if (const ArenaId arena = state.queues[holding.queue].arena; arena != kNone && !holding.leaving) {
    if (sign > 0) {
      state.arenas[arena].endings.insert(endingOf(workload, holding));
    } else {
      state.arenas[arena].endings.erase(endingOf(workload, holding));
    }
  }
  state.changedNodes.insert(holding.queue);
  state.changedLocals.insert(workload.local);
}

void noteEnd(const State& state, WorkloadId id, Holding& holding) {
  const Queue& queue = state.queues[holding.queue];
  if (queue.arena != kNone) holding.endsBy = endOfHolding(queue, state.workloads[id], holding);
}

// Holding and releasing are the same steps with opposite signs, so they cannot drift apart.
void book(State& state, WorkloadId id, const Holding& holding, int sign) {
  const Workload& workload = state.workloads[id];
  Local& local = state.locals[workload.local];
  state.ledger.charge(holding.queue, holding.usage, Held, sign);
  for (const Charge& charge : holding.usage) {
    addTo(local.reservedUsage, charge.pair, sign * charge.amount);
  }
  if (holding.leaving) {
    bookLeaver(state, id, holding, sign);
  } else {
    bookSeat(state, workload, holding, sign);
  }
  countProgress(state, workload, holding, sign);
}

BucketId bucketFor(State& state, const Bucket::Key& key) {
  const auto [entry, added] = state.bucketIds.try_emplace(key);
  if (added) {
    Queue& queue = state.queues[key.queue];
    Shape& shape = state.shapes[key.shape];
    if (!shape.need || shape.need->groups != queue.groups) {
      shape.need = std::make_shared<const Need>(needOf(
          shape.demand, queue.groups, state.ledger.node(key.queue).name, state.options.needs));
    }
    queue.most = wider(queue.most, shape.need->most);
    entry->second = state.buckets.add({.key = key, .need = shape.need});
  }
  return entry->second;
}

void leaveBucket(State& state, Workload& workload) {
  const BucketId id = std::exchange(workload.bucket, kNone);
  Bucket& bucket = state.buckets[id];
  --state.locals[workload.local].inLine;
  const bool wasFirst = bucket.members.begin()->workload == workload.place.workload;
  bucket.members.erase(workload.place);
  if (mayBeBooked(state, bucket.key.queue, workload.place.workload)) {
    outdateBookings(state, bucket.key.queue);
  }
  if (!wasFirst) return;
  state.prospects[bucket.key.queue].known = false;
  auto& lines = state.queues[bucket.key.queue].lines;
  Line& line = lines.at(bucket.key.line);
  line.erase(workload.place);
  if (!bucket.members.empty()) {
    return line.insert({*bucket.members.begin(), bucket.need.get(), bucket.key.limit},
                       bucket.need->least);
  }
  if (line.empty()) lines.erase(bucket.key.line);
  state.bucketIds.erase(bucket.key);
  state.buckets.remove(id);
}

// Only a claim, a booking, or the head of a StrictFIFO queue, keeps others waiting.
void wakeThoseBehind(State& state, WorkloadId id) {
  Workload& workload = state.workloads[id];
  if (const auto claim = state.claims.find(id); claim != state.claims.end()) {
    state.woken.insert(claim->second.queue);
    workload.evicted.clear();
  } else if (workload.bucket != kNone) {
    const Bucket::Key& key = state.buckets[workload.bucket].key;
    const Queue& queue = state.queues[key.queue];
    const bool heads =
        queue.object && queue.strict && queue.lines.at(key.line).front().place.workload == id;
    if (heads || mayBeBooked(state, key.queue, id)) state.woken.insert(key.queue);
  }
}

}  // namespace

void enterLine(State& state, WorkloadId id) {
  Workload& workload = state.workloads[id];
  Local& local = state.locals[workload.local];
  const Queue& queue = state.queues[local.queue];
  const Bucket::Key key{local.queue,
                        state.ordersByUsage(local.queue) ? workload.local : kNone,
                        workload.shape,
                        workload.place.priority,
                        workload.evicted.empty() ? kNone : id,
                        queue.arena == kNone ? 0 : waitingLimit(queue, workload)};
  workload.bucket = bucketFor(state, key);
  ++local.inLine;
  Bucket& bucket = state.buckets[workload.bucket];
  const auto place = bucket.members.insert(workload.place).first;
  if (place != bucket.members.begin()) return;
  state.prospects[key.queue].known = false;
  Line& line = state.queues[key.queue].lines[key.line];
  if (bucket.members.size() > 1) line.erase(*std::next(place));
  line.insert({workload.place, bucket.need.get(), key.limit}, bucket.need->least);
}

void leaveLine(State& state, WorkloadId id) {
  Workload& workload = state.workloads[id];
  if (workload.bucket != kNone) return leaveBucket(state, workload);
  const auto claim = state.claims.find(id);
  if (claim == state.claims.end()) return;
  promise(state, claim->second.queue, claim->second.assignment.usage, -1);
  if (claim->second.berths) state.site.vacate(workload.identity.key);
  state.queues[claim->second.queue].claimants.erase(id);
  state.claims.erase(claim);
}

void refile(State& state, WorkloadId id) {
  wakeThoseBehind(state, id);
  leaveLine(state, id);
  if (!state.workloads[id].held) state.unfiled.insert(id);
}

void refileWaiting(State& state, LocalId local) {
  // From the back, so that each bucket's first member changes only once.
  const CompactSet<Place>& waiting = state.locals[local].waiting;
  std::for_each(waiting.rbegin(), waiting.rend(),
                [&](const Place& place) { refile(state, place.workload); });
}

void startWaiting(State& state, WorkloadId id) {
  const Workload& workload = state.workloads[id];
  state.locals[workload.local].waiting.insert(workload.place);
  countWaiting(state, workload, +1);
}

void stopWaiting(State& state, WorkloadId id) {
  leaveLine(state, id);
  const Workload& workload = state.workloads[id];
  state.locals[workload.local].waiting.erase(workload.place);
  countWaiting(state, workload, -1);
  for (auto* ids : {&state.unfiled, &state.unexplained, &state.toldBlocked, &state.toldOfBookings})
    ids->erase(id);
}

void claim(State& state, WorkloadId id, std::shared_ptr<const Need> need, Assignment assignment) {
  leaveLine(state, id);
  const NodeId queue = state.locals[state.workloads[id].local].queue;
  promise(state, queue, assignment.usage, +1);
  state.queues[queue].claimants.insert(id);
  state.changedNodes.insert(queue);
  state.claims[id] = {queue, std::move(need), std::move(assignment), ++state.serial};
}

void promise(State& state, NodeId queue, const Usage& usage, int sign) {
  state.prospects[queue].known = false;
  outdateBookings(state, queue);
  state.ledger.charge(queue, usage, Promised, sign);
  state.ledger.charge(queue, usage, Kept, sign);
}

void hold(State& state, WorkloadId id, Holding holding) {
  noteEnd(state, id, holding);
  book(state, id, holding, +1);
  if (holding.berths) {
    using enum fit::topology::Tenure;
    state.site.place(state.workloads[id].identity.key, holding.berths,
                     holding.leaving ? Leaving : Staying);
  }
  state.workloads[id].holding = state.holdings.add(std::move(holding));
}

void restate(State& state, WorkloadId id, Holding next) {
  const Workload& workload = state.workloads[id];
  Holding& holding = state.holdings[workload.holding];
  countProgress(state, workload, holding, -1);
  noteEnd(state, id, next);
  holding = std::move(next);
  countProgress(state, workload, holding, +1);
}

Holding release(State& state, WorkloadId id) {
  const HoldingId holdingId = std::exchange(state.workloads[id].holding, kNone);
  Holding holding = std::move(state.holdings[holdingId]);
  state.holdings.remove(holdingId);
  book(state, id, holding, -1);
  return holding;
}

}  // namespace muster::engine
