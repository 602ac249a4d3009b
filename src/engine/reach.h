#pragma once

#include "engine/state.h"

namespace muster::engine {

// The highest share among each cohort's children. It holds only while the ledger stands still.
using TopShares = boost::container::flat_map<NodeId, Share>;

// An upper bound on what a Workload of the queue may request and still stand as well as the rival.
Lanes roomToMatch(const State& state, NodeId queue, const Standing& rival);

// What is free in a cohort, worked out once for a run of queues with the same resources. It holds
// only while the ledger stands still.
class CohortRoom {
 public:
  explicit CohortRoom(const State& state) : state_(state) {}

  // Whether nothing in the queue can act until some usage falls.
  bool rulesOut(NodeId queue);

 private:
  const State& state_;
  NodeId cohort_ = kNone;
  const Queue* laidOutAs_ = nullptr;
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
  Amount fairAllowance(NodeId id, const Ledger::Cell& cell);

  const State& state_;
  NodeId queue_;
  TopShares& topShares_;
  bool dependsOnPriority_ = false;
  std::optional<std::int32_t> priority_;
  // By cell, for a queue that preempts its own.
  boost::container::small_vector<Amount, 8> base_;
  Lanes lanes_{};
};

}  // namespace muster::engine
