// Victims by share: always from the subtree that has the most.

#include <algorithm>

#include "engine/search.h"

namespace muster::engine {
namespace {

class FairSearch {
 public:
  explicit FairSearch(Search& search) : search_(search), ledger_(search.ledger()) {
    for (NodeId id = search.queue(); id != kNone; id = ledger_.node(id).parent) path_.push_back(id);
    withinNominal_ =
        search.state().options.reclaimWithinNominal &&
        !ledger_.standingWith(search.queue(), search.contested(), search.queue()).borrows;
  }

  bool run() {
    while (takeEnough()) {
      const std::vector<WorkloadId> spared = search_.spare(true);
      if (!excludeProps(spared)) return true;
      search_.startOver();
    }
    search_.startOver();
    return false;
  }

 private:
  // The share test that let a victim of another queue be taken.
  struct Test {
    WorkloadId victim = kNone;
    // The preemptor's side of the common cohort.
    NodeId side = kNone;
    Share before;
    std::optional<Share> after;

    // Even the lenient strategy needs a real difference, or two equal queues would trade for ever.
    bool passes(const Share& own) const { return own < before && (!after || own <= *after); }
  };

  bool onPath(NodeId id) const { return std::ranges::find(path_, id) != path_.end(); }

  Share shareOf(NodeId id) const {
    return onPath(id) ? ledger_.standingWith(search_.queue(), search_.usage(), id).share
                      : ledger_.share(id, Promised);
  }

  bool isWorthVisiting(NodeId id) {
    if (!onPath(id) && !search_.borrows(id)) return false;
    return !ledger_.node(id).isQueue || search_.peek(id) != nullptr;
  }

  // Among equal shares: cohorts, then other queues by their candidates, then the preemptor's own.
  bool winsTie(NodeId id, NodeId other) {
    if (!ledger_.node(other).isQueue) return false;
    if (!ledger_.node(id).isQueue || other == search_.queue()) return true;
    if (id == search_.queue()) return false;
    const Seat seat = *search_.peek(id);
    return seat < *search_.peek(other);
  }

  NodeId highestChild(NodeId cohort) {
    const bool reclaims = search_.policy().reclaimWithinCohort != api::PreemptionPolicy::Never;
    NodeId best = kNone;
    Share highest;
    std::optional<Seat> bestSeat;
    NodeId ownSide = kNone;
    for (const NodeId child : ledger_.node(cohort).children) {
      const bool own = onPath(child);
      if (own) ownSide = child;
      if (done_[child] || (!own && !reclaims)) continue;
      const Share share = shareOf(child);
      if (best != kNone && share < highest) continue;
      const bool ties = best != kNone && share == highest;
      // Among many equal queues, most lose on this alone.
      if (ties && !own && bestSeat && ledger_.node(child).isQueue) {
        const Seat* seat = search_.peek(child);
        if (seat != nullptr && !(*seat < *bestSeat)) continue;
      }
      if (!isWorthVisiting(child)) {
        done_[child] = true;
      } else if (!ties || winsTie(child, best)) {
        best = child;
        highest = share;
        bestSeat.reset();
        if (!own && ledger_.node(child).isQueue) bestSeat = *search_.peek(child);
      }
    }
    // The own side's share can fall no further, so no test at this level can pass.
    const bool hopeless =
        ownSide != kNone && done_[ownSide] && !withinNominal_ && highest <= shareOf(ownSide);
    return hopeless ? kNone : best;
  }

  NodeId nextQueue(NodeId id) {
    if (ledger_.node(id).isQueue) return !done_[id] && search_.peek(id) != nullptr ? id : kNone;
    for (NodeId child = highestChild(id); child != kNone; child = highestChild(id)) {
      if (const NodeId queue = nextQueue(child); queue != kNone) return queue;
      done_[child] = true;
    }
    return kNone;
  }

  // Takes the first of the queue's candidates that passes the share test.
  bool takeIfFair(NodeId queue, api::PreemptionStrategy strategy) {
    NodeId theirs = queue;
    while (!onPath(ledger_.node(theirs).parent)) theirs = ledger_.node(theirs).parent;
    Test test{.side = *(std::ranges::find(path_, ledger_.node(theirs).parent) - 1),
              .before = shareOf(theirs)};
    const Share own = shareOf(test.side);
    while (own < test.before && search_.peek(queue) != nullptr) {
      search_.take(queue, reasons::kFairSharing);
      test.victim = search_.victims().back().workload;
      if (strategy == api::PreemptionStrategy::LessThanOrEqualToFinalShare) {
        test.after = shareOf(theirs);
      }
      if (test.passes(own)) {
        tests_.push_back(test);
        return true;
      }
      search_.untakeLast();
    }
    return false;
  }

  bool takeEnough() {
    tests_.clear();
    for (const api::PreemptionStrategy strategy : search_.state().options.strategies) {
      done_.assign(search_.state().queues.size(), false);
      search_.rewind();
      for (NodeId queue = nextQueue(path_.back()); queue != kNone;
           queue = nextQueue(path_.back())) {
        if (queue == search_.queue()) {
          search_.take(queue, reasons::kInClusterQueue);
        } else if (withinNominal_) {
          search_.take(queue, reasons::kReclamation);
        } else if (!takeIfFair(queue, strategy)) {
          done_[queue] = true;
          continue;
        }
        if (search_.fits(true)) return true;
      }
    }
    return false;
  }

  bool isUnder(WorkloadId id, NodeId side) const {
    const State& state = search_.state();
    NodeId node = state.holdings[state.workloads[id].holding].queue;
    while (node != kNone && node != side) node = ledger_.node(node).parent;
    return node == side;
  }

  // A victim on the preemptor's side lowers its share. If such a victim is spared in the end, a
  // test that passed only with its help was unfair, and its loser would preempt straight back. So
  // it is barred, and the search must be made again. Returns whether any was barred.
  bool excludeProps(const std::vector<WorkloadId>& spared) {
    bool excluded = false;
    for (const Test& test : tests_) {
      if (test.passes(shareOf(test.side)) || std::ranges::count(spared, test.victim) > 0) continue;
      for (const WorkloadId id : spared) {
        if (!isUnder(id, test.side)) continue;
        search_.exclude(id);
        excluded = true;
      }
    }
    return excluded;
  }

  Search& search_;
  const Ledger& ledger_;
  // From the preemptor's queue to the root.
  boost::container::small_vector<NodeId, 4> path_;
  // It only takes back its own quota, which needs no share test.
  bool withinNominal_ = false;
  // By node: it has no more to give under the present strategy.
  std::vector<bool> done_;
  std::vector<Test> tests_;
};

}  // namespace

bool findFairVictims(Search& search) {
  return FairSearch(search).run();
}

}  // namespace muster::engine
