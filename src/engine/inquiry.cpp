#include "engine/inquiry.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/activity.h"
#include "engine/backfill.h"
#include "engine/berths.h"
#include "engine/explain.h"
#include "engine/nominee.h"

namespace muster::engine {
namespace {

using Constraint = Diagnosis::Constraint;

WorkloadId idOfKey(const State& state, const Key& key) {
  const auto known = state.workloadIds.find(key);
  return known == state.workloadIds.end() ? kNone : known->second;
}

void addAmount(ResourceList& list, const std::string& resource, Amount amount) {
  if (amount > 0) list[resource] = list[resource] + quantityOf(resource, amount);
}

// In the pairs of `only`, or with none in all.
Tenancy tenancyOf(const State& state, WorkloadId id, const Usage& only = {}) {
  const Workload& workload = state.workloads[id];
  const Holding& holding = state.holdings[workload.holding];
  Tenancy tenancy{.leaving = holding.leaving};
  for (const Charge& charge : holding.usage) {
    if (!only.empty() && std::ranges::count(only, charge.pair, &Charge::pair) == 0) continue;
    addAmount(tenancy.holds, state.ledger.pair(charge.pair).resource, charge.amount);
  }
  tenancy.workload = workload.identity.key;
  tenancy.clusterQueue = state.ledger.node(holding.queue).name;
  return tenancy;
}

Constraint kindOfRefusal(const State& state, const Workload& workload,
                         const WaitingReason& refusal) {
  const Local& local = state.locals[workload.local];
  if (!local.spec) return Constraint::Queue;
  if (refusal.message == local.hold.message) return Constraint::Budget;
  const Queue& queue = state.queues[local.queue];
  if (local.spec->stopPolicy != api::StopPolicy::None ||
      (queue.object && queue.spec().stopPolicy != api::StopPolicy::None)) {
    return Constraint::Stopped;
  }
  return refusal.message == state.shapes[workload.shape].demand->problem ? Constraint::Request
                                                                         : Constraint::Queue;
}

// For a Workload that is in a bucket.
class Examiner {
 public:
  Examiner(State& state, WorkloadId id, Diagnosis& found)
      : state_(state),
        queue_(state.buckets[state.workloads[id].bucket].key.queue),
        need_(*state.buckets[state.workloads[id].bucket].need),
        found_(found) {}

  // Returns whether it lacks anything.
  bool findShortage() {
    if (!need_.problem.empty()) {
      found_.constraint = Constraint::Request;
      return true;
    }
    Assignment soFar{.dropped = need_.spare};
    for (const Need::Part& part : need_.parts) {
      const auto flavor = std::ranges::find_if(
          part.eligible, [&](std::uint16_t each) { return serves(part, soFar, each); });
      if (flavor == part.eligible.end()) {
        conclude(part);
        return true;
      }
      soFar.choose(need_, *flavor);
      found_.shortfalls.clear();
      found_.otherFlavors.clear();
      shortOfQuota_.clear();
      shortOfNodes_.clear();
    }
    return false;
  }

 private:
  bool serves(const Need::Part& part, const Assignment& soFar, std::uint16_t flavor) {
    const Ledger& ledger = state_.ledger;
    const Usage wanted = soFar.wanted(need_, flavor);
    const std::size_t before = found_.shortfalls.size();
    for (const Charge& charge : wanted) {
      const Amount free = std::min(ledger.available(queue_, charge.cell, Held),
                                   ledger.available(queue_, charge.cell, Promised));
      if (charge.amount <= free) continue;
      const Ledger::Cell& cell = ledger.node(queue_).cells[charge.cell];
      const Ledger::Pair& pair = ledger.pair(charge.pair);
      const auto quantity = [&](Amount amount) { return quantityOf(pair.resource, amount); };
      found_.shortfalls.push_back(
          {pair.flavor, pair.resource, quantity(charge.amount), quantity(std::max<Amount>(free, 0)),
           quantity(charge.amount - free), quantity(cell.quota), quantity(cell.capacity)});
      if (charge.amount <= cell.capacity) shortOfQuota_.push_back(charge);
    }
    if (found_.shortfalls.size() > before) return false;
    if (!need_.placed) return true;
    Placer nodes = placerWith(state_, need_, soFar, flavor);
    if (nodes.fits(NodeView::Now)) return true;
    found_.otherFlavors.push_back(fmt::format("no room in flavor {}: {}",
                                              part.group->flavors[flavor].object->metadata.key.name,
                                              nodes.shortage()));
    shortOfNodes_.insert(shortOfNodes_.end(), wanted.begin(), wanted.end());
    return false;
  }

  void conclude(const Need::Part& part) {
    found_.constraint = Constraint::Quota;
    if (part.eligible.empty()) found_.constraint = Constraint::Flavor;
    if (!found_.otherFlavors.empty()) found_.constraint = Constraint::Topology;
    for (const Group::Flavor& flavor : part.group->flavors) {
      std::string why =
          mismatch(need_.demand->podSets[part.podSet], flavor, *part.group, *need_.groups);
      if (!why.empty()) found_.otherFlavors.push_back(std::move(why));
    }
    for (const auto& [name, queue] : state_.queueIds) {
      Usage contested = shortOfNodes_;
      for (const Charge& charge : shortOfQuota_) {
        if (sharesQuota(queue, charge)) contested.push_back(charge);
      }
      if (contested.empty()) continue;
      const auto note = [&](WorkloadId id) {
        Tenancy tenancy = tenancyOf(state_, id, contested);
        if (!tenancy.holds.empty()) found_.holders.push_back(std::move(tenancy));
      };
      for (const Seat& seat : state_.queues[queue].seats) note(seat.workload);
      for (const WorkloadId leaver : state_.queues[queue].leavers) note(leaver);
    }
  }

  // Whether the end of a Workload of that queue could leave more for this charge.
  bool sharesQuota(NodeId other, const Charge& charge) const {
    if (other == queue_) return true;
    const Ledger::Node& own = state_.ledger.node(queue_);
    const Ledger::Node& theirs = state_.ledger.node(other);
    const Ledger::Cell& cell = own.cells[charge.cell];
    const auto same = theirs.cellOf.find(charge.pair);
    return theirs.root == own.root && same != theirs.cellOf.end() &&
           cell.used[Held] + charge.amount <= cell.capacity &&
           theirs.cells[same->second].used[Held] > theirs.cells[same->second].guarded;
  }

  State& state_;
  NodeId queue_;
  const Need& need_;
  Diagnosis& found_;
  Usage shortOfQuota_;
  Usage shortOfNodes_;
};

// In a StrictFIFO queue, the one that goes before this one, or none.
WorkloadId strictlyBefore(const State& state, NodeId queue, WorkloadId id) {
  if (!state.queues[queue].strict) return kNone;
  for (const WorkloadId claimant : state.queues[queue].claimants) {
    if (state.workloads[claimant].place < state.workloads[id].place) return claimant;
  }
  const WorkloadId head = headOf(state, queue).place.workload;
  return head == id ? kNone : head;
}

}  // namespace

std::size_t Inquiry::workloads() const {
  return state_.workloadIds.size();
}

ResourceList Inquiry::resourcesOf(const Key& key) const {
  const WorkloadId id = idOfKey(state_, key);
  if (id == kNone) return {};
  const Workload& workload = state_.workloads[id];
  if (workload.holding != kNone) return tenancyOf(state_, id).holds;
  ResourceList total;
  for (const PodSetDemand& podSet : state_.shapes[workload.shape].demand->podSets) {
    for (const auto& [resource, quantity] : podSet.perPod) {
      addAmount(total, resource, amountOf(resource, quantity) * podSet.count);
    }
  }
  return total;
}

bool Inquiry::hasRoom(const Key& key) const {
  const WorkloadId id = idOfKey(state_, key);
  return id != kNone && (state_.workloads[id].holding != kNone || state_.claims.contains(id));
}

std::vector<Tenancy> Inquiry::victimsOf(const Key& key) const {
  const WorkloadId id = idOfKey(state_, key);
  std::vector<Tenancy> victims;
  if (id == kNone) return victims;
  for (const Queue& queue : state_.queues) {
    for (const WorkloadId leaver : queue.leavers) {
      const Holding& holding = state_.holdings[state_.workloads[leaver].holding];
      if (holding.preemptor != state_.workloads[id].identity.uid) continue;
      victims.push_back(tenancyOf(state_, leaver));
    }
  }
  return victims;
}

Diagnosis Inquiry::diagnose(const Key& key) {
  const WorkloadId id = idOfKey(state_, key);
  if (id == kNone) return {};
  Workload& workload = state_.workloads[id];
  if (workload.holding != kNone) return {.constraint = Constraint::None};
  if (workload.bucket == kNone && !state_.claims.contains(id)) {
    const std::optional<WaitingReason> refusal = refusalOf(state_, workload);
    if (!refusal) return {};
    return {kindOfRefusal(state_, workload, *refusal), refusal->message};
  }

  if (workload.bucket != kNone) state_.buckets[workload.bucket].explainedIn = 0;
  Decisions unused;
  explain(state_, id, unused);
  Diagnosis found{.message = workload.why->message, .victims = victimsOf(key)};
  const NodeId queue = state_.locals[workload.local].queue;
  if (const NodeId parent = state_.ledger.node(queue).parent; parent != kNone) {
    found.cohort = state_.ledger.node(parent).name;
  }
  if (workload.bucket == kNone) {
    found.constraint =
        workload.cause == Cause::Blocked ? Constraint::PodsReady : Constraint::Preempting;
    return found;
  }

  WorkloadId first = strictlyBefore(state_, queue, id);
  const bool lacks = Examiner(state_, id, found).findShortage();
  const bool keptOut = workload.cause == Cause::Booked;
  if (const Booked* booked = keptOut ? bookingInTheWay(state_, id) : bookingOf(state_, id)) {
    found.booking = {state_.workloads[booked->workload].identity.key,
                     state_.ledger.node(booked->queue).name,
                     booked->start == kNever ? std::nullopt : std::optional(booked->start)};
    if (keptOut) first = booked->workload;
  }
  if (first != kNone) found.behind = state_.workloads[first].identity.key;
  if (lacks) return found;

  found.constraint = Constraint::Order;
  if (keptOut) found.constraint = Constraint::Reservation;
  if (workload.cause == Cause::Blocked) found.constraint = Constraint::PodsReady;
  if (first != kNone && state_.workloads[first].bucket != kNone) {
    Diagnosis ahead;
    Examiner(state_, first, ahead).findShortage();
    found.holders = std::move(ahead.holders);
  }
  return found;
}

WorkloadEntry Inquiry::entryOf(const Key& key) const {
  const Workload& workload = state_.workloads[state_.workloadIds.at(key)];
  return {.key = key,
          .uid = workload.identity.uid,
          .localQueue = state_.locals[workload.local].key.name,
          .priority = workload.place.priority,
          .priorityClass = workload.priorityClass,
          .queuedAt = workload.place.time,
          .arrival = workload.place.arrival,
          .maximumExecutionTimeSeconds = workload.maximumExecutionTimeSeconds,
          .pastExecutionTimeSeconds = workload.pastExecutionTimeSeconds,
          .demand = *state_.shapes[workload.shape].demand,
          .held = workload.held};
}

std::int32_t Inquiry::mostPods(const Key& key, std::size_t podSet, Time now) {
  const WorkloadId id = state_.workloadIds.at(key);
  const Workload& workload = state_.workloads[id];
  if (workload.bucket == kNone) return 0;
  const NodeId queue = state_.buckets[workload.bucket].key.queue;
  Demand demand = *state_.shapes[workload.shape].demand;
  for (PodSetDemand& each : demand.podSets) each.minCount.reset();
  demand.podSets[podSet].minCount = 1;
  const std::int32_t count = demand.podSets[podSet].count;
  NeedRules rules = state_.options.needs;
  rules.partialAdmission = true;
  const Need need = needOf(std::make_shared<const Demand>(std::move(demand)),
                           state_.queues[queue].groups, state_.ledger.node(queue).name, rules);
  const Plan plan = planFor(state_, queue, id, need, now);
  return plan.acts() ? count - plan.assignment.dropped : 0;
}

}  // namespace muster::engine
