#pragma once

#include <array>
#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>
#include <compare>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/amount.h"
#include "engine/pool.h"

namespace muster::engine {

// A ClusterQueue or a cohort.
using NodeId = std::uint32_t;
// A resource in a flavor.
using PairId = std::uint32_t;
// A pair's place in one node. It lasts as long as the node.
using CellId = std::uint32_t;

// The ledger keeps three books, because a preemption takes time.
enum View : std::uint8_t {
  // Every reservation.
  Held,
  // How it will be: without those that are leaving, and with the preemptors that wait for them.
  Promised,
  // The promised, and what blocked StrictFIFO heads withhold for the rest of a round.
  Kept,
};

// `cell` is in the queue that is charged.
struct Charge {
  PairId pair = kNone;
  CellId cell = kNone;
  Amount amount = 0;

  bool operator==(const Charge&) const = default;
};

// Each pair at most once, and no zero amounts.
using Usage = boost::container::small_vector<Charge, 4>;
void addCharge(Usage& usage, const Charge& charge);

// A borrower of weight zero ranks above all others, and among its kind by its unweighted share.
struct Share {
  bool infinite = false;
  double value = 0;

  auto operator<=>(const Share&) const = default;
};

struct Standing {
  // It exceeds its quota in a pair that the request uses.
  bool borrows = false;
  Share share;
};

struct Limits {
  Amount nominal = 0;
  Amount borrowing = kUnlimited;
  Amount lending = kUnlimited;
};

// Quota and usage in a forest of cohorts whose leaves are ClusterQueues. Only the leaves' usage is
// kept through an edit; `relink` derives all the rest, so no edit can leave a trace.
class Ledger {
 public:
  struct Pair {
    std::string flavor;
    std::string resource;
  };

  struct Cell {
    std::array<Amount, 3> used{};
    // The nominal quota, and all that the children lend.
    Amount quota = 0;
    // The part of the quota that is not lent. Only usage above it reaches the parent.
    Amount guarded = 0;
    // What would be available if nothing were used.
    Amount capacity = 0;
    Limits limits;
    PairId pair = kNone;
    // The same pair in the parent.
    CellId up = kNone;
    // Its resource's index in the node's `lendable`.
    std::uint32_t resource = 0;
    bool listed = false;
  };

  struct Node {
    // None for a root, and for a node in or under a cycle.
    NodeId parent = kNone;
    NodeId root = kNone;
    bool isQueue = false;
    bool underCycle = false;
    int height = 0;
    double weight = 1;
    std::vector<Cell> cells;
    // By resource, the parent's capacity in all flavors.
    std::vector<double> lendable;
    // By name.
    std::vector<NodeId> children;
    // For a root, the queues of its tree, depth first.
    std::vector<NodeId> queues;
    boost::container::flat_map<PairId, CellId> cellOf;
    NodeId declaredParent = kNone;
    // Empty if the node was removed.
    std::string name;
    mutable Share share;
    mutable bool shareKnown = false;

    // Its share if it borrowed only this much of one resource.
    Share shareOf(Amount borrowed, std::size_t resource) const {
      if (borrowed == 0 || lendable[resource] == 0) return {};
      const double ratio = approximately(borrowed) * 1000 / lendable[resource];
      return weight == 0 ? Share{true, ratio} : Share{false, ratio / weight};
    }
  };

  PairId pairId(const std::string& flavor, const std::string& resource);
  const Pair& pair(PairId id) const { return pairs_[id]; }

  NodeId addNode(std::string name, bool isQueue);
  // It must have no usage and no children.
  void removeNode(NodeId id);
  // Also unlists all its pairs.
  void define(NodeId id, NodeId parent, double weight);
  void list(NodeId id, PairId pair, const Limits& limits);
  // Adds an unlisted cell if there is none.
  CellId cellFor(NodeId id, PairId pair);
  // `amount` times `sign` is added.
  void charge(NodeId queue, const Usage& usage, View view, int sign);

  // After an edit, nothing below may be asked until `relink`.
  bool stale() const { return stale_; }
  void relink();

  const Node& node(NodeId id) const { return nodes_[id]; }
  // Negative when overcommitted.
  Amount available(NodeId id, CellId cell, View view) const;
  bool fits(NodeId queue, const Usage& usage, View view) const;
  // The lowest node whose quota covers the charge on top of its usage, or none.
  NodeId coveredAt(NodeId queue, const Charge& charge, View view) const;
  // Zero within nominal quota, else the height of the cohort that lends.
  int borrowLevel(NodeId queue, const Usage& usage, View view) const;
  bool exceedsQuota(NodeId id, PairId pair) const;
  Share share(NodeId id, View view) const;
  // How `at`, the queue or a cohort above it, would stand if the usage were promised.
  Standing standingWith(NodeId queue, const Usage& usage, NodeId at) const;

 private:
  std::vector<NodeId> linkNodes();
  void sumIntoParent(NodeId id);
  void deriveCapacity(NodeId id, std::map<NodeId, std::map<std::string, Amount>>& lendable);
  void listQueues(NodeId id, std::vector<NodeId>& queues) const;

  Pool<Node> nodes_;
  std::vector<Pair> pairs_;
  std::map<std::string, std::map<std::string, PairId>> pairIds_;
  bool stale_ = false;
};

}  // namespace muster::engine
