#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <vector>

#include "engine/state.h"

namespace muster::engine {

namespace reasons {
inline constexpr const char* kInClusterQueue = "InClusterQueue";
inline constexpr const char* kReclamation = "InCohortReclamation";
inline constexpr const char* kFairSharing = "InCohortFairSharing";
inline constexpr const char* kWhileBorrowing = "InCohortReclaimWhileBorrowing";
}  // namespace reasons

struct Victim {
  WorkloadId workload = kNone;
  const char* reason = nullptr;
};

// Whether the policy lets the first Workload preempt the second.
bool outranks(api::PreemptionPolicy policy, const Place& preemptor, const Place& other);

// One search for victims. It tries them out on the promised book, and leaves that as it found it.
// Candidates are read on demand, so the cost follows the victims and not the size of the cluster.
class Search {
 public:
  // The contested pairs are those in which the usage does not fit `view`, or all of them if
  // it is the nodes that lack room. `nodes` is null for a Workload that needs none.
  Search(State& state, NodeId queue, WorkloadId preemptor, const Usage& usage, View view, Time now,
         Placer* nodes);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search();

  State& state() const { return state_; }
  Ledger& ledger() const { return state_.ledger; }
  NodeId queue() const { return queue_; }
  const Place& preemptor() const { return preemptor_.place; }
  const api::Preemption& policy() const { return state_.queues[queue_].preemption; }
  const Usage& usage() const { return usage_; }
  const Usage& contested() const { return contested_; }
  const std::vector<Victim>& victims() const { return victims_; }

  // Whether the node exceeds its quota in a contested pair.
  bool borrows(NodeId node) const;
  bool usesContested(WorkloadId id) const;
  bool fits(bool mayBorrow);

  // The queue's next candidate, or null.
  const Seat* peek(NodeId queue);
  // Both move on from the candidate that `peek` gave.
  void pass(NodeId queue);
  void take(NodeId queue, const char* reason);
  void untakeLast();
  // Offers again the candidates that were passed.
  void rewind();
  // Also gives back every victim.
  void startOver();
  void exclude(WorkloadId id) { excluded_.insert(id); }

  // Another queue gives up only so much, and its first candidates may lie all over the cluster. So
  // after a failure, this starts over with only the candidates in one domain where victims were
  // found. Returns false when there is no other such domain worth trying.
  bool confineToNextDomain();

  // Gives back, last first, each victim without which the usage still fits. Returns those.
  std::vector<WorkloadId> spare(bool mayBorrow);

 private:
  struct Cursor {
    std::size_t next = 0;
    // The seat at `next` is known to be a candidate.
    bool checked = false;
    // Set if it walks only some of the queue's seats, or in the order of admission fair sharing.
    std::optional<std::vector<Seat>> own;
    bool byUsage = false;
  };

  Cursor& cursorOf(NodeId queue);
  const std::vector<Seat>& seatsOf(NodeId queue, const Cursor& cursor) const;
  bool isCandidate(NodeId queue, WorkloadId id);
  void lift(WorkloadId id, int sign);
  void showLiftsToNodes();
  const Key& keyOf(WorkloadId id) const { return state_.workloads[id].identity.key; }

  State& state_;
  NodeId queue_;
  const Workload& preemptor_;
  const Usage& usage_;
  Time now_;
  Usage contested_;
  std::vector<Victim> victims_;
  boost::unordered_flat_map<NodeId, Cursor> cursors_;
  boost::unordered_flat_set<WorkloadId> taken_;
  boost::unordered_flat_set<WorkloadId> excluded_;
  Placer* nodes_;
  bool lacksNodes_ = false;
  // Those whose nodes the site does not yet count as it should. Most victims are given back before
  // the quota fits, and so before anybody asks about nodes.
  std::vector<WorkloadId> unshown_;
  // The victims in other queues that were tried before it was confined.
  std::vector<WorkloadId> leads_;
  // Sorted.
  std::vector<WorkloadId> confinedTo_;
  int domainsTried_ = 0;
};

// Each leaves a minimal set of victims taken and returns true, or finds that there is none.
bool findClassicalVictims(Search& search);
bool findFairVictims(Search& search);

}  // namespace muster::engine
