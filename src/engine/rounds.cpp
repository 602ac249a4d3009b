#include "engine/rounds.h"

#include <algorithm>

#include "engine/backfill.h"
#include "engine/nominee.h"
#include "engine/prospect.h"

namespace muster::engine {
namespace {

class Rounds {
 public:
  Rounds(State& state, NodeId root, Actions& actions, Time now)
      : state_(state), root_(root), actions_(actions), now_(now) {
    const std::vector<NodeId>& queues = state.ledger.node(root).queues;
    players_.reserve(queues.size());
    hopefuls_.reserve(queues.size());
    for (const NodeId queue : queues) players_.push_back({queue});
  }

  // Returns whether another round may do more.
  bool play() {
    bool acted = actions_.settleClaims(root_);
    if (acted) forgetIdleness();
    for (Player& player : players_) player.hadTurn = false;
    while (gatherNominees()) {
      Nominee& first = firstOf(state_, root_, nominees_);
      players_[first.rank].hadTurn = true;
      if (first.plan.outlook == Outlook::Fit && state_.blocked()) {
        actions_.park(first.queue, first.place.workload);
        acted = false;
        break;
      }
      acted |= first.plan.acts();
      takeTurn(first);
    }
    for (const auto& [queue, usage] : withheld_) state_.ledger.charge(queue, usage, Kept, -1);
    if (!withheld_.empty()) nextStep();
    withheld_.clear();
    return acted;
  }

 private:
  static constexpr std::uint64_t kUntilRelease = ~std::uint64_t{0};

  struct Player {
    NodeId queue = kNone;
    bool hadTurn = false;
    // The last step at which it is known to have no nominee.
    std::uint64_t idleThrough = 0;
  };

  // A queue that may have a nominee.
  struct Hopeful {
    Standing best;
    Player* player = nullptr;
  };

  // Returns whether any of them can act.
  bool gatherNominees() {
    if (renewBookings(state_, root_)) forgetIdleness();
    nominees_.clear();
    CohortRoom room(state_);
    NodeId cohort = kNone;
    for (Player& player : players_) {
      if (player.hadTurn || player.idleThrough >= step_) continue;
      const Prospect& prospect = prospectOf(state_, player.queue);
      if (!prospect.waits) continue;
      if (room.rulesOut(player.queue, prospect)) {
        player.idleThrough = kUntilRelease;
        continue;
      }
      if (std::exchange(cohort, prospect.cohort) != prospect.cohort) askHopefuls();
      hopefuls_.push_back({prospect.best, &player});
    }
    askHopefuls();
    return std::ranges::any_of(nominees_, [](const Nominee& each) { return each.plan.acts(); });
  }

  // They share a cohort. The most promising is asked first, so that few of the rest need be.
  void askHopefuls() {
    const auto worse = [&](const Hopeful& a, const Hopeful& b) {
      return standsBetter(state_.options, b.best, a.best);
    };
    Favourite favourite(state_);
    std::ranges::make_heap(hopefuls_, worse);
    while (!hopefuls_.empty() && !favourite.outstands(hopefuls_.front().best)) {
      Player& player = *hopefuls_.front().player;
      std::ranges::pop_heap(hopefuls_, worse);
      hopefuls_.pop_back();
      if (favourite.isBeyond(player.queue, topShares_)) continue;
      Nomination nomination = nominate(state_, player.queue, topShares_, now_);
      if (nomination.nominee) {
        favourite.consider(*nomination.nominee);
        nomination.nominee->rank = static_cast<std::size_t>(&player - players_.data());
        nominees_.push_back(std::move(*nomination.nominee));
      } else {
        player.idleThrough = nomination.untilRelease && withheld_.empty() ? kUntilRelease : step_;
      }
    }
    hopefuls_.clear();
  }

  void takeTurn(Nominee& nominee) {
    if (!nominee.plan.acts()) {
      withhold(nominee);
    } else {
      if (nominee.plan.outlook != Outlook::Fit) forgetIdleness();
      actions_.carryOut(nominee.place.workload, std::move(nominee.plan));
    }
    nextStep();
  }

  // No more than the queue itself could go on to use.
  void withhold(const Nominee& nominee) {
    Usage usage;
    for (Charge charge : nominee.plan.assignment.usage) {
      const Ledger::Cell& cell = state_.ledger.node(nominee.queue).cells[charge.cell];
      const Amount limit = cell.quota + (nominee.plan.borrowLevel > 0 ? cell.limits.borrowing : 0);
      charge.amount = std::clamp<Amount>(limit - cell.used[Promised], 0, charge.amount);
      addCharge(usage, charge);
    }
    state_.ledger.charge(nominee.queue, usage, Kept, +1);
    withheld_.emplace_back(nominee.queue, std::move(usage));
  }

  void forgetIdleness() {
    for (Player& player : players_) player.idleThrough = 0;
    nextStep();
  }

  void nextStep() {
    ++step_;
    topShares_.clear();
  }

  State& state_;
  NodeId root_;
  Actions& actions_;
  Time now_;
  std::vector<Player> players_;
  std::vector<Hopeful> hopefuls_;
  std::vector<Nominee> nominees_;
  std::vector<std::pair<NodeId, Usage>> withheld_;
  TopShares topShares_;
  // Rises with each change to the ledger.
  std::uint64_t step_ = 1;
};

}  // namespace

bool playRounds(State& state, NodeId root, Actions& actions, Time now) {
  Rounds rounds(state, root, actions, now);
  bool acted = false;
  while (rounds.play()) acted = true;
  return acted;
}

}  // namespace muster::engine
