#pragma once

#include "engine/planner.h"
#include "engine/reach.h"

namespace muster::engine {

// The Workload that a queue puts forward. If its plan does not act, it is a StrictFIFO head that
// withholds its request from those after it.
struct Nominee {
  NodeId queue = kNone;
  Place place;
  Plan plan;
  // Of its queue, among those of the tree.
  std::size_t rank = 0;
};

struct Nomination {
  std::optional<Nominee> nominee;
  // Without a nominee: there will be none until some usage falls.
  bool untilRelease = false;
};

// The queue must be active, with a line.
Nomination nominate(State& state, NodeId queue, TopShares& topShares, Time now);
// The first in line, which in a StrictFIFO queue holds up the rest.
const Line::Slot& headOf(const State& state, NodeId queue);

inline bool standsBetter(const Options& options, const Standing& a, const Standing& b) {
  if (options.nonBorrowersFirst && a.borrows != b.borrows) return b.borrows;
  return a.share < b.share;
}

// Under fair sharing, the best nominee so far among the queues of one cohort. Planning is what a
// round spends its time on, and a queue that cannot beat the favourite needs no plan.
class Favourite {
 public:
  explicit Favourite(const State& state) : state_(state) {}

  void consider(const Nominee& nominee);
  // Whether it stands better than any nominee of a queue of its cohort with this prospect could.
  bool outstands(const Standing& best) const;
  bool isBeyond(NodeId queue, TopShares& topShares) const;

 private:
  const State& state_;
  bool chosen_ = false;
  Standing standing_;
  Place place_;
};

// Who goes first. The nominees are those of one tree.
Nominee& firstOf(const State& state, NodeId root, std::vector<Nominee>& nominees);

}  // namespace muster::engine
