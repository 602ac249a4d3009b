#include "engine/nominee.h"

#include <algorithm>

namespace muster::engine {
namespace {

// Each is compared with all that come after it.
constexpr std::size_t kMostRoomlessKept = 16;

double scoreOf(const State& state, LocalId line) {
  return line == kNone ? 0 : state.locals[line].history.score;
}

Nomination nominateHead(State& state, NodeId id, Time now) {
  const Queue& queue = state.queues[id];
  const Line::Slot& slot = headOf(state, id);
  const Place& head = slot.place;
  const bool behindClaim = std::ranges::any_of(queue.claimants, [&](WorkloadId claimant) {
    return state.ordersByUsage(id) || state.workloads[claimant].place < head;
  });
  if (behindClaim) return {};
  Plan plan = planFor(state, id, head.workload, *slot.need, now);
  if (state.workloads[head.workload].cause == Cause::Behind)
    state.unexplained.insert(head.workload);
  // A queue that can take its quota back from anyone has no need to withhold it.
  const bool withholds = plan.outlook == Outlook::NoVictims &&
                         queue.preemption.reclaimWithinCohort != api::PreemptionPolicy::Any;
  if (!plan.acts() && !withholds) return {};
  return {Nominee{id, head, std::move(plan)}};
}

// Those of a line that could not act. The search for a gang's victims is costly, and so is a line
// in which each has another limit, and those behind them have no more rights.
class Roomless {
 public:
  bool rulesOut(const Line::Slot& slot) const {
    return std::ranges::any_of(slots_, [&](const Line::Slot* ahead) {
      return slot.limit >= ahead->limit && (slot.need->demand == ahead->need->demand ||
                                            isNoSmallerGang(*slot.need, *ahead->need));
    });
  }

  void add(const Line::Slot& slot) {
    for (const Line::Slot*& ahead : slots_) {
      if (ahead->need->demand != slot.need->demand) continue;
      ahead = &slot;
      return;
    }
    if (slots_.size() < kMostRoomlessKept) slots_.push_back(&slot);
  }

 private:
  boost::container::small_vector<const Line::Slot*, kMostRoomlessKept> slots_;
};

Nomination nominateFirstThatActs(State& state, NodeId id, TopShares& topShares, Time now) {
  const Queue& queue = state.queues[id];
  Nomination result{.untilRelease = !preempts(queue)};
  Reach reach(state, id, topShares);
  double bestScore = 0;
  for (const auto& [local, line] : queue.lines) {
    const double score = scoreOf(state, local);
    if (result.nominee && score > bestScore) continue;
    Roomless roomless;
    const auto acts = [&](const Line::Slot& slot) {
      const Place& place = slot.place;
      if (result.nominee && score == bestScore && result.nominee->place < place) return true;
      const Need& need = *slot.need;
      if (roomless.rulesOut(slot)) return false;
      Plan plan = planFor(state, id, place.workload, need, now);
      // With less room, an early pod set may take another flavor and leave this one to a later.
      if (need.parts.size() > 1) result.untilRelease = false;
      if (!plan.acts()) {
        if ((need.placed || queue.arena != kNone) &&
            state.workloads[place.workload].evicted.empty()) {
          roomless.add(slot);
        }
        return false;
      }
      result.nominee = {id, place, std::move(plan)};
      bestScore = score;
      return true;
    };
    line.search(reach, acts, line.hasSeveralBlocks() ? narrowsAtBooking(state, id) : std::nullopt);
  }
  return result;
}

bool goesFirstOnTie(const Options& options, const Place& a, const Place& b) {
  return options.headsByPriority ? a < b : a.olderThan(b);
}

bool beats(const Options& options, const Standing& a, const Place& placeA, const Standing& b,
           const Place& placeB) {
  if (standsBetter(options, a, b)) return true;
  return !standsBetter(options, b, a) && goesFirstOnTie(options, placeA, placeB);
}

// Each cohort sends up the nominee of the child that would have the least if it were admitted.
class Tournament {
 public:
  Tournament(const State& state, std::vector<Nominee>& nominees) : state_(state) {
    for (Nominee& nominee : nominees) lastFirst_.push_back(&nominee);
    std::ranges::sort(lastFirst_, std::greater{}, &Nominee::rank);
  }

  Nominee* winnerIn(NodeId cohort) {
    Nominee* winner = nullptr;
    Standing best;
    while (!lastFirst_.empty()) {
      Nominee* rival = lastFirst_.back();
      const NodeId child = childToward(cohort, rival->queue);
      if (child == kNone) break;
      if (child == rival->queue) {
        lastFirst_.pop_back();
      } else {
        rival = winnerIn(child);
      }
      const Standing standing =
          state_.ledger.standingWith(rival->queue, rival->plan.assignment.usage, child);
      if (winner != nullptr && !beats(state_.options, standing, rival->place, best, winner->place))
        continue;
      winner = rival;
      best = standing;
    }
    return winner;
  }

 private:
  // None if the node is not under the cohort.
  NodeId childToward(NodeId cohort, NodeId id) const {
    while (id != kNone && state_.ledger.node(id).parent != cohort) {
      id = state_.ledger.node(id).parent;
    }
    return id;
  }

  const State& state_;
  boost::container::small_vector<Nominee*, 16> lastFirst_;
};

}  // namespace

const Line::Slot& headOf(const State& state, NodeId queue) {
  return std::ranges::min_element(state.queues[queue].lines,
                                  [&](const auto& a, const auto& b) {
                                    const double scoreA = scoreOf(state, a.first);
                                    const double scoreB = scoreOf(state, b.first);
                                    return scoreA != scoreB
                                               ? scoreA < scoreB
                                               : a.second.front().place < b.second.front().place;
                                  })
      ->second.front();
}

Nomination nominate(State& state, NodeId queue, TopShares& topShares, Time now) {
  return state.queues[queue].strict ? nominateHead(state, queue, now)
                                    : nominateFirstThatActs(state, queue, topShares, now);
}

void Favourite::consider(const Nominee& nominee) {
  if (!state_.options.fairSharing() || !nominee.plan.acts()) return;
  const Standing standing =
      state_.ledger.standingWith(nominee.queue, nominee.plan.assignment.usage, nominee.queue);
  if (chosen_ && !beats(state_.options, standing, nominee.place, standing_, place_)) return;
  chosen_ = true;
  standing_ = standing;
  place_ = nominee.place;
}

bool Favourite::outstands(const Standing& best) const {
  return chosen_ && standsBetter(state_.options, standing_, best);
}

bool Favourite::isBeyond(NodeId id, TopShares& topShares) const {
  const Queue& queue = state_.queues[id];
  if (!chosen_ || queue.strict) return false;
  // The queue can stand no better, so it takes an earlier place to win.
  const bool byPlace = state_.options.headsByPriority &&
                       !standsBetter(state_.options, state_.prospects[id].best, standing_);
  const Lanes toMatch = roomToMatch(state_, id, standing_);
  Reach reach(state_, id, topShares);
  bool contends = false;
  for (const auto& [local, line] : queue.lines) {
    line.search([&](std::int32_t priority) { return narrower(reach(priority), toMatch); },
                [&](const Line::Slot& slot) {
                  contends |= !byPlace || slot.place < place_;
                  return true;
                });
  }
  return !contends;
}

Nominee& firstOf(const State& state, NodeId root, std::vector<Nominee>& nominees) {
  if (nominees.size() == 1) return nominees.front();
  if (state.options.fairSharing()) return *Tournament(state, nominees).winnerIn(root);
  return *std::ranges::min_element(nominees, [&](const Nominee& a, const Nominee& b) {
    if (a.plan.borrowLevel != b.plan.borrowLevel) return a.plan.borrowLevel < b.plan.borrowLevel;
    return goesFirstOnTie(state.options, a.place, b.place);
  });
}

}  // namespace muster::engine
