#include "engine/actions.h"

#include <algorithm>

#include "engine/berths.h"
#include "engine/workloads.h"

namespace muster::engine {
namespace {

bool mayHaveBookings(const State& state, NodeId queue) {
  const ArenaId arena = state.queues[queue].arena;
  return arena != kNone && std::ranges::any_of(state.arenas[arena].backfillers, [&](NodeId id) {
           return !state.queues[id].lines.empty();
         });
}

}  // namespace

void Actions::carryOut(WorkloadId id, Plan plan) {
  // The bucket goes with its last member.
  const Bucket& bucket = state_.buckets[state_.workloads[id].bucket];
  const std::shared_ptr<const Need> need = bucket.need;
  std::optional<Overtaking> offBookedNodes;
  if (need->placed && hasBookings(state_, bucket.key.queue)) {
    offBookedNodes.emplace(state_, bucket.key.queue, id, plan.assignment.usage, true, nullptr);
    // Its pod sets were rated one by one, and each may have been behind fewer bookings than all.
    if (plan.outlook == Outlook::Fit &&
        !Placer(state_.site, gangsOf(*need, plan.assignment).now).fits(NodeView::Now)) {
      offBookedNodes.reset();
    }
  }
  if (plan.outlook == Outlook::Fit) return admit(id, bucket.key.queue, *need, plan.assignment);
  preempt(id, need, std::move(plan));
}

void Actions::admit(WorkloadId id, NodeId queue, const Need& need, const Assignment& assignment) {
  ++moves_;
  admissions_.emplace_back(id, admissionOf(need, assignment, state_.ledger.node(queue).name));
  Holding holding{.queue = queue,
                  .usage = assignment.usage,
                  .reservedAt = wholeSeconds(now_),
                  .penalty = state_.ordersByUsage(queue),
                  .pass = state_.pass};
  if (need.placed) {
    holding.berths = placeAdmission(state_, id, need, assignment, admissions_.back().second);
  }
  stopWaiting(state_, id);
  hold(state_, id, std::move(holding));
  state_.queues[state_.ledger.node(queue).root].lastAdmission = state_.pass;
}

void Actions::preempt(WorkloadId id, const std::shared_ptr<const Need>& need, Plan plan) {
  ++moves_;
  Workload& preemptor = state_.workloads[id];
  bool freed = false;
  for (const Victim& victim : plan.victims) freed |= evict(victim, preemptor);
  std::ranges::sort(preemptor.evicted);
  claim(state_, id, need, std::move(plan.assignment));
  if (need->placed) claimNodes(state_, id);
  if (!plan.victims.empty()) {
    preemptor.evictedAt = state_.serial;
    state_.unexplained.insert(id);
  }
  if (freed) admitClaimants(state_.ledger.node(state_.claims.at(id).queue).root);
}

bool Actions::evict(const Victim& victim, Workload& preemptor) {
  const WorkloadId id = victim.workload;
  Workload& workload = state_.workloads[id];
  preemptor.evicted.push_back(workload.serial);
  // A newcomer is no link in a loop, so the victim may later take back what it took before.
  if (preemptor.serial > workload.evictedAt) workload.evicted.clear();
  if (workload.grew && std::exchange(workload.mayGrow, false)) workload.evicted.clear();
  Holding holding = release(state_, id);
  if (holding.pass == state_.pass) {
    // Nobody has heard of its admission yet, so it need not start only to be stopped.
    std::erase_if(admissions_, [&](const auto& admission) { return admission.first == id; });
    if (holding.berths) state_.site.vacate(workload.identity.key);
    startWaiting(state_, id);
    enterLine(state_, id);
    state_.unexplained.insert(id);
    return true;
  }
  holding.leaving = true;
  holding.preemptor = preemptor.identity.uid;
  hold(state_, id, std::move(holding));
  preemptions_.push_back({workload.identity.key, preemptor.identity.key, victim.reason});
  return false;
}

// Oldest claim first.
std::vector<WorkloadId> Actions::claimantsIn(NodeId root) const {
  std::vector<WorkloadId> ids;
  for (const auto& [id, claim] : state_.claims) {
    if (state_.ledger.node(claim.queue).root == root) ids.push_back(id);
  }
  std::ranges::sort(ids, {}, [&](WorkloadId id) { return state_.claims.at(id).serial; });
  return ids;
}

// Quota was lowered, an eviction was refused, or a reservation came from elsewhere.
void Actions::dropBrokenClaims(NodeId root) {
  const std::vector<WorkloadId> ids = claimantsIn(root);
  std::for_each(ids.rbegin(), ids.rend(), [&](WorkloadId id) {
    const Claim& claim = state_.claims.at(id);
    state_.ledger.charge(claim.queue, claim.assignment.usage, Promised, -1);
    const bool fits = state_.ledger.fits(claim.queue, claim.assignment.usage, Promised);
    state_.ledger.charge(claim.queue, claim.assignment.usage, Promised, +1);
    if (fits && (!claim.need->placed || claimNodes(state_, id))) return;
    leaveLine(state_, id);
    state_.workloads[id].evicted.clear();
    enterLine(state_, id);
    state_.unexplained.insert(id);
  });
}

// A preemptor whose victims are still leaving goes before all others, as after a restart.
void Actions::resumeClaims(NodeId root) {
  std::vector<Place> places;
  for (const auto& [uid, count] : state_.victimsLeaving) {
    const auto known = state_.idsByUid.find(uid);
    if (known == state_.idsByUid.end()) continue;
    const Workload& workload = state_.workloads[known->second];
    if (workload.bucket == kNone) continue;
    if (state_.ledger.node(state_.buckets[workload.bucket].key.queue).root != root) continue;
    places.push_back(workload.place);
  }
  std::sort(places.begin(), places.end());
  for (const bool mayEvict : {false, true}) {
    for (const Place& place : places) {
      const BucketId bucket = state_.workloads[place.workload].bucket;
      if (bucket == kNone) continue;
      const std::shared_ptr<const Need> need = state_.buckets[bucket].need;
      Plan plan = planFor(state_, state_.buckets[bucket].key.queue, place.workload, *need, now_,
                          {.evict = mayEvict, .earmarked = true});
      // A smaller size may be all that is free so far, but not all that it has preempted for.
      if (plan.acts() && (mayEvict || plan.assignment.dropped == 0)) {
        preempt(place.workload, need, std::move(plan));
      }
    }
  }
}

// While its own victims are leaving, a claimant takes only room that no other claimant needs.
bool Actions::isRoomFree(WorkloadId id, const std::vector<WorkloadId>& claimants) {
  const Claim& own = state_.claims.at(id);
  if (!state_.ledger.fits(own.queue, own.assignment.usage, Held)) return false;
  if (own.need->placed && !hasFreeNodes(state_, id)) return false;
  if (!state_.victimsLeaving.contains(state_.workloads[id].identity.uid)) return true;
  const auto chargeOthers = [&](int sign) {
    for (const WorkloadId other : claimants) {
      const auto claim = state_.claims.find(other);
      if (other == id || claim == state_.claims.end()) continue;
      state_.ledger.charge(claim->second.queue, claim->second.assignment.usage, Held, sign);
    }
  };
  chargeOthers(+1);
  const bool fits = state_.ledger.fits(own.queue, own.assignment.usage, Held);
  chargeOthers(-1);
  return fits;
}

// What the claimant could start with now, if it had no claim and took no victims.
std::optional<Assignment> Actions::freeAssignment(WorkloadId id) {
  const Claim& claim = state_.claims.at(id);
  // Only what it has claimed is known to delay no booking.
  if (mayHaveBookings(state_, claim.queue)) return std::nullopt;
  const WithoutClaimedNodes aside(state_, id);
  promise(state_, claim.queue, claim.assignment.usage, -1);
  Plan plan =
      planFor(state_, claim.queue, id, *claim.need, now_, {.evict = false, .earmarked = true});
  promise(state_, claim.queue, claim.assignment.usage, +1);
  if (plan.outlook != Outlook::Fit || plan.assignment.dropped > claim.assignment.dropped) {
    return std::nullopt;
  }
  return std::move(plan.assignment);
}

void Actions::admitClaimants(NodeId root) {
  const std::vector<WorkloadId> ids = claimantsIn(root);
  for (const WorkloadId id : ids) {
    Claim claim = state_.claims.at(id);
    if (!isRoomFree(id, ids)) {
      // Another flavor may have come free while its victims take their time.
      std::optional<Assignment> elsewhere = freeAssignment(id);
      if (!elsewhere || elsewhere->flavors == claim.assignment.flavors) continue;
      // One that only its victims' leaving makes look better was there to be had before.
      const auto levelIn = [&](View view) {
        return state_.ledger.borrowLevel(claim.queue, elsewhere->usage, view);
      };
      if (levelIn(Held) > levelIn(Promised)) continue;
      claim.assignment = std::move(*elsewhere);
    } else if (claim.assignment.dropped > 0 && state_.workloads[id].mayGrow) {
      // Its victims may have freed more than it had the right to preempt for.
      std::optional<Assignment> larger = freeAssignment(id);
      if (larger && larger->flavors == claim.assignment.flavors) {
        state_.workloads[id].grew |= larger->dropped < claim.assignment.dropped;
        claim.assignment = std::move(*larger);
      }
    }
    if (state_.blocked()) return park(claim.queue, id);
    admit(id, claim.queue, *claim.need, claim.assignment);
  }
}

bool Actions::settleClaims(NodeId root) {
  const std::size_t before = moves_;
  dropBrokenClaims(root);
  resumeClaims(root);
  admitClaimants(root);
  return moves_ != before;
}

void Actions::park(NodeId queue, WorkloadId id) {
  state_.parked.insert(queue);
  if (state_.workloads[id].cause != Cause::Blocked) state_.unexplained.insert(id);
}

void Actions::finish(Decisions& decisions) {
  for (auto& [id, admission] : admissions_) {
    Workload& workload = state_.workloads[id];
    workload.why = nullptr;
    workload.cause = Cause::Lasting;
    decisions.admissions.push_back({workload.identity.key, std::move(admission)});
  }
  decisions.preemptions = std::move(preemptions_);
}

}  // namespace muster::engine
