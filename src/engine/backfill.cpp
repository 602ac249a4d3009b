#include "engine/backfill.h"

#include <algorithm>

#include "engine/arena.h"
#include "engine/berths.h"
#include "engine/engine.h"
#include "engine/overtaking.h"
#include "engine/planner.h"
#include "engine/reach.h"

namespace muster::engine {
namespace {

// Each Workload that wants to pass is checked against them all, and each of those against the rest.
constexpr std::size_t kMostBookings = 16;
// Of Workloads that pods from outside the queues would keep out even if all others ended.
constexpr std::size_t kMostHeadsTried = 8;
constexpr std::size_t kMostCheckedForReasons = 64;

// A quick test that rules out most moments without a plan.
template <class RoomIn>
bool quotaMaySuffice(const Need& need, RoomIn roomIn) {
  return std::ranges::all_of(need.parts, [&](const Need::Part& part) {
    return std::ranges::any_of(part.eligible, [&](std::uint16_t flavor) {
      return std::ranges::all_of(part.asks, [&](const Need::Ask& ask) {
        const Amount amount = ask.perPod * need.countOf(part, need.spare);
        return amount == 0 ||
               amount <= roomIn(part.group->flavors[flavor].cells[ask.resource].cell);
      });
    });
  });
}

bool couldEverFit(State& state, NodeId queue, const Need& need) {
  const auto& cells = state.ledger.node(queue).cells;
  if (!need.problem.empty()) return false;
  if (!quotaMaySuffice(need, [&](CellId cell) { return cells[cell].capacity; })) return false;
  if (!need.placed || need.parts.empty()) return true;
  return std::ranges::any_of(need.parts.front().eligible, [&](std::uint16_t flavor) {
    return placerWith(state, need, {.dropped = need.spare}, flavor).fits(NodeView::Idle);
  });
}

// Takes the arena's Workloads off the promised book and the nodes in the order of their ends, and
// puts them back when it goes.
class Future {
 public:
  Future(State& state, const Arena& arena, bool withNodes)
      : state_(state),
        arena_(arena),
        withNodes_(withNodes),
        at_(wholeSeconds(state.now)),
        next_(arena.endings.begin()) {
    for (const auto& [id, claim] : state.claims) {
      const Queue& queue = state.queues[claim.queue];
      if (queue.arena == kNone || &state.arenas[queue.arena] != &arena) continue;
      const Workload& claimant = state.workloads[id];
      others_.push_back(
          {endOfRun(at_, waitingLimit(queue, claimant)), at_, claimant.place.arrival, id});
    }
    for (const Booked& booked : arena.booked) {
      if (booked.end != kNever) others_.push_back({booked.end});
    }
    std::sort(others_.rbegin(), others_.rend());
    liftDue();
  }
  Future(const Future&) = delete;
  Future& operator=(const Future&) = delete;

  ~Future() {
    chargeLifts(state_.ledger, lifted_, +1);
    for (const auto& [key, tenure] : vacated_) state_.site.pretend(*key, tenure);
  }

  Time at() const { return at_; }
  const Lifts& lifted() const { return lifted_; }

  // Returns false if all have ended. Those without a limit end last, the oldest first.
  bool advance() {
    const Ending* ending = peek();
    if (ending == nullptr) return false;
    at_ = ending->at;
    liftNext();
    if (at_ != kNever) liftDue();
    return true;
  }

 private:
  const Ending* peek() const {
    const bool running = next_ != arena_.endings.end();
    if (others_.empty()) return running ? &*next_ : nullptr;
    return running && *next_ < others_.back() ? &*next_ : &others_.back();
  }

  void liftDue() {
    while (peek() != nullptr && peek()->at <= at_) liftNext();
  }

  void liftNext() {
    using enum fit::topology::Tenure;
    const WorkloadId id = peek()->workload;
    if (others_.empty() || peek() != &others_.back()) {
      ++next_;
      const Holding& holding = state_.holdings[state_.workloads[id].holding];
      return lift(id, holding.queue, holding.usage, Staying);
    }
    others_.pop_back();
    if (id == kNone) return;
    const Claim& claim = state_.claims.at(id);
    lift(id, claim.queue, claim.assignment.usage, claim.berths ? Claiming : Staying);
  }

  void lift(WorkloadId id, NodeId queue, const Usage& usage, fit::topology::Tenure tenure) {
    state_.ledger.charge(queue, usage, Promised, -1);
    Usage& sum = lifted_[queue];
    for (const Charge& charge : usage) addCharge(sum, charge);
    if (!withNodes_) return;
    vacated_.emplace_back(&state_.workloads[id].identity.key, tenure);
    state_.site.pretend(*vacated_.back().first, fit::topology::Tenure::Leaving);
  }

  State& state_;
  const Arena& arena_;
  bool withNodes_;
  Time at_;
  std::set<Ending>::const_iterator next_;
  // Of the claims and the earlier bookings, last first. A booking's has no Workload.
  std::vector<Ending> others_;
  Lifts lifted_;
  std::vector<std::pair<const Key*, fit::topology::Tenure>> vacated_;
};

// The first moment at which the Workload fits beside the bookings that the arena has so far.
std::optional<Booked> foresee(State& state, const Arena& arena, NodeId queue, WorkloadId id) {
  const Bucket& bucket = state.buckets[state.workloads[id].bucket];
  const Need& need = *bucket.need;
  const auto available = [&](CellId cell) { return state.ledger.available(queue, cell, Promised); };
  Future future(state, arena, need.placed);
  do {
    if (future.at() == kNever && !arena.booked.empty()) break;
    if (!quotaMaySuffice(need, available)) continue;
    const Foresight foresight{future.at(), &future.lifted()};
    Plan plan = planFor(state, queue, id, need, state.now, {.foresight = &foresight});
    if (!plan.acts()) continue;
    Booked booked{.workload = id,
                  .queue = queue,
                  .precedence = precedenceOf(state, plan.borrowLevel,
                                             state.ledger.share(queue, Promised), id),
                  .start = future.at(),
                  .end = endOfRun(future.at(), bucket.key.limit),
                  .usage = plan.assignment.usage};
    if (booked.start != kNever) booked.gone = future.lifted();
    if (need.placed) {
      const Overtaking besideOthers(state, queue, id, booked.usage, true, &foresight);
      booked.seats = Placer(state.site, gangsOf(need, plan.assignment).now).seat(NodeView::Soon);
    }
    return booked;
  } while (future.advance());
  return std::nullopt;
}

// The first in the queue's order that it could ever admit, as far as a quick test tells.
const Line::Slot* firstHopeful(State& state, NodeId queue,
                               const std::vector<const Demand*>& hopeless) {
  Lanes everything;
  everything.fill(std::numeric_limits<Lane>::max());
  const Line::Slot* first = nullptr;
  double firstScore = 0;
  for (const auto& [local, line] : state.queues[queue].lines) {
    const double score = local == kNone ? 0 : state.locals[local].history.score;
    line.search([&](std::int32_t /*priority*/) { return everything; },
                [&](const Line::Slot& slot) {
                  if (first != nullptr &&
                      std::tie(firstScore, first->place) < std::tie(score, slot.place)) {
                    return true;
                  }
                  if (std::ranges::count(hopeless, slot.need->demand.get()) > 0) return false;
                  if (!couldEverFit(state, queue, *slot.need)) return false;
                  first = &slot;
                  firstScore = score;
                  return true;
                });
  }
  return first;
}

std::optional<Booked> bookAlone(State& state, const Arena& arena, NodeId queue) {
  std::vector<const Demand*> hopeless;
  while (hopeless.size() < kMostHeadsTried) {
    const Line::Slot* head = firstHopeful(state, queue, hopeless);
    if (head == nullptr) break;
    if (auto booked = foresee(state, arena, queue, head->place.workload)) return booked;
    hopeless.push_back(head->need->demand.get());
  }
  return std::nullopt;
}

// Each is first worked out as if it were the only one, which says whether it borrows and so gives
// their order. Then each is fitted around those before it.
void rebook(State& state, Arena& arena) {
  arena.booked.clear();
  std::vector<Booked> alone;
  for (const NodeId queue : arena.backfillers) {
    if (auto booked = bookAlone(state, arena, queue)) alone.push_back(*std::move(booked));
  }
  std::ranges::sort(alone, std::less{}, &Booked::precedence);
  if (alone.size() > kMostBookings) alone.resize(kMostBookings);
  for (Booked& booked : alone) {
    if (!arena.booked.empty() && booked.start != kNever) {
      if (auto fitted = foresee(state, arena, booked.queue, booked.workload)) {
        fitted->precedence = booked.precedence;
        booked = *std::move(fitted);
      } else {
        booked.start = booked.end = kNever;
        booked.gone.clear();
      }
    }
    arena.booked.push_back(std::move(booked));
  }
}

// None unless it is in the line of a queue in an arena.
NodeId renewedQueueOf(State& state, WorkloadId id) {
  const BucketId bucket = state.workloads[id].bucket;
  if (bucket == kNone) return kNone;
  const NodeId queue = state.buckets[bucket].key.queue;
  renewBookings(state, queue);
  return hasBookings(state, queue) ? queue : kNone;
}

// Those that were told of a lack of quota, for which there is room by now.
void explainThoseHeld(State& state, NodeId queue) {
  TopShares topShares;
  Reach reach(state, queue, topShares);
  for (const auto& [local, line] : state.queues[queue].lines) {
    std::size_t checked = 0;
    line.search(reach, [&](const Line::Slot& slot) {
      const Workload& first = state.workloads[slot.place.workload];
      if (first.cause == Cause::Booked) return false;
      if (bookingInTheWay(state, slot.place.workload) != nullptr) {
        for (const Place& place : state.buckets[first.bucket].members) {
          if (state.workloads[place.workload].cause == Cause::Booked) continue;
          state.unexplained.insert(place.workload);
        }
      }
      return ++checked == kMostCheckedForReasons;
    });
  }
}

}  // namespace

bool renewBookings(State& state, NodeId queue) {
  const ArenaId id = state.queues[queue].arena;
  if (id == kNone || !std::exchange(state.arenas[id].stale, false)) return false;
  rebook(state, state.arenas[id]);
  return true;
}

const Booked* bookingOf(State& state, WorkloadId id) {
  const NodeId queue = renewedQueueOf(state, id);
  if (queue == kNone) return nullptr;
  const std::vector<Booked>& all = state.arenas[state.queues[queue].arena].booked;
  const auto own = std::ranges::find(all, id, &Booked::workload);
  return own == all.end() ? nullptr : &*own;
}

const Booked* bookingInTheWay(State& state, WorkloadId id) {
  const NodeId queue = renewedQueueOf(state, id);
  if (queue == kNone) return nullptr;
  const Need& need = *state.buckets[state.workloads[id].bucket].need;
  const Plan plan = planFor(state, queue, id, need, state.now, {.evict = false, .earmarked = true});
  if (plan.outlook != Outlook::Fit) return nullptr;
  Overtaking overtaking(state, queue, id, plan.assignment.usage, need.placed, nullptr);
  if (const Booked* booked = overtaking.delayed(plan.borrowLevel, {})) return booked;
  if (overtaking.keeper() == nullptr) return nullptr;
  const bool fits = Placer(state.site, gangsOf(need, plan.assignment).now).fits(NodeView::Now);
  return fits ? nullptr : overtaking.keeper();
}

void announceBookings(State& state, Arena& arena) {
  renewBookings(state, arena.roots.front());
  std::vector<Booking> bookings;
  bookings.reserve(arena.booked.size());
  for (const Booked& booked : arena.booked) {
    bookings.push_back({state.workloads[booked.workload].identity.key,
                        state.ledger.node(booked.queue).name,
                        booked.start == kNever ? std::nullopt : std::optional(booked.start)});
    if (std::ranges::count(arena.announced, bookings.back()) == 0) {
      state.unexplained.insert(booked.workload);
    }
  }
  for (const Booking& old : std::exchange(arena.announced, bookings)) {
    if (std::ranges::count(bookings, old) > 0) continue;
    const auto known = state.workloadIds.find(old.workload);
    if (known != state.workloadIds.end()) state.unexplained.insert(known->second);
    if (std::ranges::count(bookings, old.clusterQueue, &Booking::clusterQueue) == 0) {
      state.unexplained.merge(std::exchange(state.toldOfBookings, {}));
    }
  }
  if (bookings.empty()) return;
  for (const NodeId root : arena.roots) {
    for (const NodeId queue : state.ledger.node(root).queues) {
      if (!state.queues[queue].lines.empty()) explainThoseHeld(state, queue);
    }
  }
}

std::vector<Booking> Engine::bookings() const {
  std::vector<Booking> all;
  for (const Arena& arena : state_->arenas) {
    all.insert(all.end(), arena.announced.begin(), arena.announced.end());
  }
  std::ranges::sort(all, {}, &Booking::clusterQueue);
  return all;
}

}  // namespace muster::engine
