#pragma once

#include "engine/state.h"

namespace muster::engine {

// By cohort and pair, the highest share among the children that borrow the pair, or among all for
// no pair. It holds only while the ledger stands still.
using TopShares = boost::container::flat_map<std::pair<NodeId, PairId>, Share>;

// An upper bound on what a Workload of the queue may request and still stand as well as the rival.
Lanes roomToMatch(const State& state, NodeId queue, const Standing& rival);

// An upper bound on what may pass the queue's own booking and still be running at its start. None
// if the queue has no booking, or could make room there by preempting.
std::optional<Line::Narrows> narrowsAtBooking(State& state, NodeId queue);

// What is free in a cohort, worked out once for a run of queues with the same resources. It holds
// only while the ledger stands still.
class CohortRoom {
 public:
  explicit CohortRoom(const State& state) : state_(state) {}

  // Whether nothing in the queue can act until some usage falls.
  bool rulesOut(NodeId queue, const Prospect& prospect) {
    if (prospect.layout == kNone) return false;
    if (prospect.cohort != cohort_ || prospect.layout != layout_) measure(queue, prospect);
    return !within(prospect.least, lanes_);
  }

 private:
  void measure(NodeId queue, const Prospect& prospect);

  const State& state_;
  NodeId cohort_ = kNone;
  LayoutId layout_ = kNone;
  Lanes lanes_{};
};

// An upper bound on what a Workload of one queue could get now, from free quota and from victims.
// It rules out most of a long line without planning for any of it.
class Reach {
 public:
  Reach(const State& state, NodeId queue, TopShares& topShares);

  const Lanes& operator()(std::int32_t priority) {
    if (dependsOnPriority_ && priority != priority_) compute(priority);
    return lanes_;
  }

 private:
  void compute(std::int32_t priority);
  Amount withoutOwnVictims(CellId cell);
  void findContested();
  Share topShare(NodeId cohort, PairId pair);
  Amount fairAllowance(NodeId id, const Ledger::Cell& cell);

  const State& state_;
  NodeId queue_;
  TopShares& topShares_;
  // The pairs of which a Workload in line may want more than there is.
  boost::container::small_vector<PairId, 4> contested_;
  bool dependsOnPriority_ = false;
  std::optional<std::int32_t> priority_;
  // By cell, for a queue that preempts its own.
  boost::container::small_vector<Amount, 8> base_;
  Lanes lanes_{};
};

}  // namespace muster::engine
