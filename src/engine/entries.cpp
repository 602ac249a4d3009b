// Brings the engine's records into line with what the controller says of each Workload.

#include "engine/entries.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "engine/arena.h"
#include "engine/berths.h"
#include "engine/engine.h"
#include "engine/history.h"
#include "engine/objects.h"
#include "engine/workloads.h"

namespace muster::engine {
namespace {

bool samePods(const PodSetDemand& a, const PodSetDemand& b) {
  const bool sameShape = a.shape == b.shape || (a.shape && b.shape && *a.shape == *b.shape);
  const bool sameSiting = a.siting == b.siting || (a.siting && b.siting && *a.siting == *b.siting);
  return sameShape && sameSiting && a.name == b.name && a.count == b.count &&
         a.minCount == b.minCount && a.perPod == b.perPod && a.onlyFlavors == b.onlyFlavors &&
         a.skippedFlavors == b.skippedFlavors;
}

bool sameDemand(const Demand& a, const Demand& b) {
  return a.problem == b.problem && a.unsupported == b.unsupported &&
         std::ranges::equal(a.podSets, b.podSets, samePods);
}

void hashInto(std::size_t& hash, const ResourceList& resources) {
  for (const auto& [resource, quantity] : resources) {
    boost::hash_combine(hash, resource);
    boost::hash_combine(hash, quantity.approximate());
  }
}

void hashInto(std::size_t& hash, const api::PodShape& pod) {
  for (const auto& label : pod.nodeSelector) boost::hash_combine(hash, label);
  for (const api::Toleration& toleration : pod.tolerations) {
    boost::hash_combine(hash, toleration.key);
    boost::hash_combine(hash, toleration.value);
  }
  for (const api::ContainerShape& each : pod.containers) hashInto(hash, each.resources.limits);
  if (!pod.requiredNodeAffinity) return;
  for (const api::NodeSelectorTerm& term : *pod.requiredNodeAffinity) {
    for (const Requirement& each : term.matchExpressions) boost::hash_combine(hash, each.values);
    for (const Requirement& each : term.matchFields) boost::hash_combine(hash, each.values);
  }
}

ShapeId useShape(State& state, const Demand& demand) {
  std::size_t hash = std::hash<std::string>{}(demand.problem);
  for (const PodSetDemand& podSet : demand.podSets) {
    boost::hash_combine(hash, podSet.name);
    boost::hash_combine(hash, podSet.count);
    hashInto(hash, podSet.perPod);
    if (podSet.shape) hashInto(hash, *podSet.shape);
  }
  for (auto [entry, end] = state.shapeIds.equal_range(hash); entry != end; ++entry) {
    Shape& shape = state.shapes[entry->second];
    if (!sameDemand(*shape.demand, demand)) continue;
    ++shape.users;
    return entry->second;
  }
  const ShapeId id = state.shapes.add({std::make_shared<const Demand>(demand), hash, 1});
  state.shapeIds.emplace(hash, id);
  return id;
}

void dropShape(State& state, ShapeId id) {
  if (id == kNone || --state.shapes[id].users > 0) return;
  auto entry = state.shapeIds.lower_bound(state.shapes[id].hash);
  while (entry->second != id) ++entry;
  state.shapeIds.erase(entry);
  state.shapes.remove(id);
}

// How many of an assignment's pods are still charged, out of how many. An admission may already
// leave out pods that were reclaimable, or be partial, so the reclaimable are not subtracted from
// it.
std::pair<Amount, Amount> chargedPart(const WorkloadEntry& entry,
                                      const api::PodSetAssignment& assignment) {
  const auto& reclaimable = entry.reservation->reclaimablePods;
  const auto done = std::ranges::find(reclaimable, assignment.name, &api::ReclaimablePod::name);
  if (done == reclaimable.end() || done->count <= 0) return {1, 1};
  const auto podSet = std::ranges::find(entry.demand.podSets, assignment.name, &PodSetDemand::name);
  const bool known = podSet != entry.demand.podSets.end();
  const Amount admitted = assignment.count ? *assignment.count
                          : known          ? Amount{podSet->count} + done->count
                                           : 0;
  if (admitted <= 0) return {1, 1};
  return {std::clamp<Amount>(known ? podSet->count : admitted - done->count, 0, admitted),
          admitted};
}

Holding holdingOf(State& state, const WorkloadEntry& entry) {
  const Reservation& reservation = *entry.reservation;
  Holding holding{.queue = queueNamed(state, reservation.admission.clusterQueue),
                  .reservedAt = wholeSeconds(reservation.reservedAt),
                  .admittedAt = reservation.admittedAt,
                  .podsReady = reservation.podsReady,
                  .leaving = reservation.leaving,
                  .preemptor = reservation.leaving ? reservation.preemptor : Uid{}};
  for (const api::PodSetAssignment& assignment : reservation.admission.podSetAssignments) {
    const auto [pods, of] = state.options.reclaimablePods ? chargedPart(entry, assignment)
                                                          : std::pair<Amount, Amount>{1, 1};
    for (const auto& [resource, flavor] : assignment.flavors) {
      const auto used = assignment.resourceUsage.find(resource);
      if (used == assignment.resourceUsage.end()) continue;
      const PairId pair = state.ledger.pairId(flavor, resource);
      addCharge(holding.usage, {pair, state.ledger.cellFor(holding.queue, pair),
                                (amountOf(resource, used->second) * pods + of - 1) / of});
    }
  }
  holding.berths = heldBerths(state, entry.demand, reservation.admission);
  return holding;
}

bool sameSpec(const State& state, const Workload& workload, const WorkloadEntry& entry) {
  return workload.place.priority == entry.priority && workload.place.time == entry.queuedAt &&
         workload.place.arrival == entry.arrival && workload.held == entry.held &&
         workload.priorityClass == entry.priorityClass &&
         workload.maximumExecutionTimeSeconds == entry.maximumExecutionTimeSeconds &&
         workload.pastExecutionTimeSeconds == entry.pastExecutionTimeSeconds &&
         state.locals[workload.local].key.name == entry.localQueue &&
         sameDemand(*state.shapes[workload.shape].demand, entry.demand);
}

// Whether the two give every waiting Workload the same chances.
bool sameToOthers(const Holding& old, const Holding& next) {
  return old.queue == next.queue && old.usage == next.usage && old.leaving == next.leaving &&
         old.preemptor == next.preemptor && (!old.admittedAt || old.admittedAt == next.admittedAt);
}

bool unchanged(const Holding& old, const Holding& next) {
  return sameToOthers(old, next) && old.reservedAt == next.reservedAt &&
         old.admittedAt == next.admittedAt && old.podsReady == next.podsReady &&
         sameBerths(old.berths, next.berths);
}

void detach(State& state, WorkloadId id, bool staysReserved) {
  Workload& workload = state.workloads[id];
  if (workload.holding == kNone) {
    refile(state, id);
    return stopWaiting(state, id);
  }
  const Holding old = release(state, id);
  if (old.berths) state.site.vacate(workload.identity.key);
  state.woken.insert(old.queue);
  if (!staysReserved && old.preemptor.empty()) workload.evicted.clear();
}

void assignSpec(State& state, WorkloadId id, const WorkloadEntry& entry) {
  Workload& workload = state.workloads[id];
  workload.place = {entry.priority, id, entry.queuedAt, entry.arrival,
                    &workload.identity.uid.text.str()};
  workload.priorityClass = entry.priorityClass;
  workload.maximumExecutionTimeSeconds = entry.maximumExecutionTimeSeconds;
  workload.pastExecutionTimeSeconds = entry.pastExecutionTimeSeconds;
  workload.held = entry.held;
  workload.local = localNamed(state, {entry.key.ns, entry.localQueue});
  dropShape(state, std::exchange(workload.shape, useShape(state, entry.demand)));
  if (entry.held || entry.reservation) workload.why = nullptr;
}

void attach(State& state, WorkloadId id, std::optional<Holding> holding) {
  if (holding) {
    state.woken.insert(holding->queue);
    return hold(state, id, std::move(*holding));
  }
  startWaiting(state, id);
  refile(state, id);
}

WorkloadId addWorkload(State& state, const WorkloadEntry& entry) {
  const WorkloadId id =
      state.workloads.add({.identity = {entry.key, entry.uid}, .serial = ++state.serial});
  state.workloadIds[entry.key] = id;
  state.idsByUid.emplace(entry.uid, id);
  assignSpec(state, id, entry);
  return id;
}

void updateWorkload(State& state, WorkloadId id, const WorkloadEntry& entry,
                    std::optional<Holding> holding) {
  const Workload& workload = state.workloads[id];
  const bool same = sameSpec(state, workload, entry);
  const bool holds = workload.holding != kNone;
  if (same && !holds && !holding) return;
  if (same && holds && holding) {
    if (unchanged(state.holdings[workload.holding], *holding)) return;
    return updateHolding(state, id, std::move(*holding));
  }
  const LocalId oldLocal = workload.local;
  detach(state, id, holding.has_value());
  assignSpec(state, id, entry);
  attach(state, id, std::move(holding));
  dropLocalIfUnused(state, oldLocal);
}

}  // namespace

void updateHolding(State& state, WorkloadId id, Holding next) {
  const Holding& held = state.holdings[state.workloads[id].holding];
  if (const Queue& queue = state.queues[next.queue];
      queue.arena != kNone && endOfHolding(queue, state.workloads[id], next) != held.endsBy) {
    outdateBookings(state, next.queue);
    state.woken.insert(next.queue);
  }
  if (!held.penalty && held.reservedAt == next.reservedAt && sameToOthers(held, next) &&
      sameBerths(held.berths, next.berths)) {
    return restate(state, id, std::move(next));
  }
  const Holding old = release(state, id);
  if (!sameToOthers(old, next)) state.woken.insert({old.queue, next.queue});
  if (old.berths && !next.berths) state.site.vacate(state.workloads[id].identity.key);
  next.penalty = old.penalty && !next.admittedAt;
  if (old.penalty && next.admittedAt) settlePenalty(state, state.workloads[id].local, old.usage);
  hold(state, id, std::move(next));
}

void sendBack(State& state, WorkloadId id) {
  detach(state, id, false);
  attach(state, id, std::nullopt);
}

void Engine::setWorkload(const WorkloadEntry& entry) {
  State& state = *state_;
  std::optional<Holding> holding;
  if (entry.reservation) holding = holdingOf(state, entry);
  if (const auto known = state.workloadIds.find(entry.key); known != state.workloadIds.end()) {
    if (state.workloads[known->second].identity.uid == entry.uid) {
      return updateWorkload(state, known->second, entry, std::move(holding));
    }
    removeWorkload(entry.key);
  }
  attach(state, addWorkload(state, entry), std::move(holding));
}

void Engine::removeWorkload(const Key& key) {
  State& state = *state_;
  const auto known = state.workloadIds.find(key);
  if (known == state.workloadIds.end()) return;
  const WorkloadId id = known->second;
  detach(state, id, false);
  const Workload& workload = state.workloads[id];
  state.workloadIds.erase(known);
  const auto byUid = state.idsByUid.find(workload.identity.uid);
  if (byUid != state.idsByUid.end() && byUid->second == id) state.idsByUid.erase(byUid);
  dropShape(state, workload.shape);
  dropLocalIfUnused(state, workload.local);
  state.workloads.remove(id);
}

}  // namespace muster::engine
