// Victims by quota and priority, for a cluster without fair sharing.

#include <algorithm>

#include "engine/search.h"

namespace muster::engine {
namespace {

// Another queue that has candidates.
struct Source {
  NodeId queue = kNone;
  // The lowest cohort that it shares with the preemptor.
  NodeId common = kNone;
};

class ClassicalSearch {
 public:
  explicit ClassicalSearch(Search& search) : search_(search), ledger_(search.ledger()) {}

  bool run() {
    if (search_.policy().reclaimWithinCohort != api::PreemptionPolicy::Never) collectSources();
    const bool neverWhileBorrowing =
        search_.policy().borrowWithinCohort.policy == api::PreemptionPolicy::Never;
    const bool alone = owed_.empty() && rivals_.empty();
    if (alone || (neverWhileBorrowing && !underNominal())) return attempt(true);
    const bool borrowFirst = !neverWhileBorrowing || !owed_.empty();
    return attempt(borrowFirst) || attempt(!borrowFirst);
  }

 private:
  bool underNominal() const {
    return std::ranges::all_of(search_.contested(), [&](const Charge& charge) {
      const Ledger::Cell& cell = ledger_.node(search_.queue()).cells[charge.cell];
      return cell.used[Promised] < cell.quota;
    });
  }

  void collectSources() {
    bool owed = false;
    for (NodeId side = search_.queue(); ledger_.node(side).parent != kNone;
         side = ledger_.node(side).parent) {
      owed = owed || !ledger_.standingWith(search_.queue(), search_.usage(), side).borrows;
      const NodeId common = ledger_.node(side).parent;
      for (const NodeId sibling : ledger_.node(common).children) {
        if (sibling != side) collectUnder(sibling, common, owed ? owed_ : rivals_);
      }
    }
  }

  void collectUnder(NodeId id, NodeId common, std::vector<Source>& sources) {
    if (!search_.borrows(id)) return;
    if (ledger_.node(id).isQueue && search_.peek(id) != nullptr) sources.push_back({id, common});
    for (const NodeId child : ledger_.node(id).children) collectUnder(child, common, sources);
  }

  bool stillBorrows(const Source& source) const {
    for (NodeId id = source.queue; id != source.common; id = ledger_.node(id).parent) {
      if (!search_.borrows(id)) return false;
    }
    return true;
  }

  bool yieldsToBorrower(const Seat& seat) const {
    const api::BorrowWithinCohort& rule = search_.policy().borrowWithinCohort;
    return rule.policy != api::PreemptionPolicy::Never &&
           seat.priority < search_.preemptor().priority &&
           seat.priority <= rule.maxPriorityThreshold.value_or(seat.priority);
  }

  // Takes from all the sources in one merged order, until the usage fits.
  bool takeFrom(const std::vector<Source>& sources, bool owed, bool mayBorrow) {
    using Entry = std::pair<Seat, Source>;
    const auto later = [](const Entry& a, const Entry& b) { return b.first < a.first; };
    std::vector<Entry> heap;
    const auto offer = [&](const Source& source) {
      if (const Seat* seat = search_.peek(source.queue)) {
        heap.emplace_back(*seat, source);
        std::push_heap(heap.begin(), heap.end(), later);
      }
    };
    std::ranges::for_each(sources, offer);
    while (!heap.empty()) {
      std::pop_heap(heap.begin(), heap.end(), later);
      const auto [seat, source] = heap.back();
      heap.pop_back();
      if (!stillBorrows(source)) continue;
      const bool yields = !owed && yieldsToBorrower(seat);
      if (owed || yields || !mayBorrow) {
        search_.take(source.queue, yields ? reasons::kWhileBorrowing : reasons::kReclamation);
        if (search_.fits(mayBorrow)) return true;
      } else {
        search_.pass(source.queue);
      }
      offer(source);
    }
    return false;
  }

  bool takeOwn(bool mayBorrow) {
    while (search_.peek(search_.queue()) != nullptr) {
      search_.take(search_.queue(), reasons::kInClusterQueue);
      if (search_.fits(mayBorrow)) return true;
    }
    return false;
  }

  bool attempt(bool mayBorrow) {
    const bool rivalsYield =
        !mayBorrow || search_.policy().borrowWithinCohort.policy != api::PreemptionPolicy::Never;
    if (takeFrom(owed_, true, mayBorrow) || (rivalsYield && takeFrom(rivals_, false, mayBorrow)) ||
        takeOwn(mayBorrow)) {
      search_.spare(mayBorrow);
      return true;
    }
    search_.startOver();
    return false;
  }

  Search& search_;
  const Ledger& ledger_;
  // Queues that have borrowed from a subtree whose own quota covers the preemptor.
  std::vector<Source> owed_;
  // Queues that borrow where the preemptor would have to borrow too.
  std::vector<Source> rivals_;
};

}  // namespace

bool findClassicalVictims(Search& search) {
  return ClassicalSearch(search).run();
}

}  // namespace muster::engine
