#include "engine/overtaking.h"

#include <algorithm>

#include "engine/arena.h"

namespace muster::engine {

Precedence precedenceOf(const State& state, int borrowLevel, const Share& share, WorkloadId id) {
  const Place& place = state.workloads[id].place;
  if (!state.options.fairSharing() || borrowLevel == 0) return {borrowLevel, {}, place};
  return {1, share, place};
}

Overtaking::Overtaking(State& state, NodeId queue, WorkloadId id, const Usage& usage, bool placed,
                       const Foresight* foresight)
    : state_(state),
      queue_(queue),
      usage_(usage),
      foresight_(foresight),
      start_(foresight != nullptr ? foresight->at : wholeSeconds(state.now)),
      keptNodes_(state.site) {
  findAhead(id);
  if (!placed) return;
  for (const Booked* booked : ahead_) {
    for (const auto& [demand, seats] : booked->seats) keptNodes_.add(demand, seats);
    if (keeper_ == nullptr && !booked->seats.empty()) keeper_ = booked;
  }
}

void Overtaking::findAhead(WorkloadId id) {
  const Queue& queue = state_.queues[queue_];
  const std::vector<Booked>& all = state_.arenas[queue.arena].booked;
  // Bookings are made in order, so one heeds exactly those before it.
  const bool inOrder = foresight_ != nullptr || std::ranges::count(all, id, &Booked::workload) > 0;
  const Time end = endOfRun(start_, waitingLimit(queue, state_.workloads[id]));
  std::optional<Precedence> own;
  for (const Booked& booked : all) {
    if (booked.workload == id) break;
    if (booked.start != kNever && (booked.start >= end || booked.end <= start_)) continue;
    if (booked.queue != queue_) {
      // It would keep the cohort's idle quota for nobody knows how long, with no right to it.
      if (booked.start == kNever && booked.precedence.borrowLevel > 0) continue;
      if (!inOrder && !own) {
        own = precedenceOf(state_, state_.ledger.borrowLevel(queue_, usage_, Promised),
                           state_.ledger.standingWith(queue_, usage_, queue_).share, id);
      }
      if (!inOrder && *own < booked.precedence) continue;
    }
    ahead_.push_back(&booked);
  }
}

void Overtaking::chargeBooked(Time at, const Booked* except, int sign) {
  for (const Booked* booked : ahead_) {
    if (booked == except || at < booked->start || at >= booked->end) continue;
    state_.ledger.charge(booked->queue, booked->usage, Promised, sign);
  }
}

// Makes the promised book show the booking's start, or takes that back.
void Overtaking::moveTo(const Booked& booked, int sign) {
  if (foresight_ != nullptr) chargeLifts(state_.ledger, *foresight_->lifted, sign);
  chargeLifts(state_.ledger, booked.gone, -sign);
  chargeBooked(booked.start, &booked, sign);
}

void Overtaking::chargeItself(const Booked& booked, const std::vector<Victim>& victims, int sign) {
  state_.ledger.charge(queue_, usage_, Promised, sign);
  for (const Victim& victim : victims) {
    const Holding& holding = state_.holdings[state_.workloads[victim.workload].holding];
    if (booked.start != kNever && holding.endsBy <= booked.start) continue;
    state_.ledger.charge(holding.queue, holding.usage, Promised, -sign);
  }
}

// Where the booking lacks quota even so, as one without a time does, any loss counts.
bool Overtaking::takesFrom(const Booked& booked, const std::vector<Victim>& victims) {
  const Ledger& ledger = state_.ledger;
  Usage atStake;
  for (const Charge& charge : booked.usage) {
    if (std::ranges::count(usage_, charge.pair, &Charge::pair) > 0) atStake.push_back(charge);
  }
  if (atStake.empty()) return false;
  moveTo(booked, +1);
  for (Charge& charge : atStake) {
    charge.amount = std::min(charge.amount, ledger.available(booked.queue, charge.cell, Promised));
  }
  chargeItself(booked, victims, +1);
  const bool kept = ledger.fits(booked.queue, atStake, Promised);
  chargeItself(booked, victims, -1);
  moveTo(booked, -1);
  return !kept;
}

const Booked* Overtaking::delayed(int borrowLevel, const std::vector<Victim>& victims) {
  if (ahead_.empty()) return nullptr;
  if (foresight_ != nullptr) {
    chargeBooked(start_, nullptr, +1);
    const bool fitsBeside = state_.ledger.fits(queue_, usage_, Promised);
    chargeBooked(start_, nullptr, -1);
    if (!fitsBeside) return ahead_.front();
  }
  const NodeId root = state_.ledger.node(queue_).root;
  for (const Booked* booked : ahead_) {
    // No queue is kept from its nominal quota by another's booking.
    if (booked->queue != queue_ && borrowLevel == 0) continue;
    if (foresight_ != nullptr && booked->start <= start_) continue;
    if (state_.ledger.node(booked->queue).root == root && takesFrom(*booked, victims))
      return booked;
  }
  return nullptr;
}

}  // namespace muster::engine
