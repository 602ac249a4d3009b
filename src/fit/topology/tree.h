#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/domains.h"
#include "fit/seating.h"
#include "fit/topology/fleet.h"

namespace muster::fit::topology {

// Node labels, widest first.
using Levels = std::vector<std::string>;
using Seats = std::vector<Seat>;

// A domain. Depth 0 is the whole cluster, depth 1 the widest level, and the last the hosts.
struct Spot {
  std::size_t depth = 0;
  std::uint32_t index = 0;

  bool operator==(const Spot&) const = default;
};

// The nodes that have a label for every level, by their values:
//
//   cluster ─┬─ block b1 ─┬─ rack r1 ─┬─ host
//            │            └─ rack r2  └─ host
//            └─ block b2 ─── rack r1           another rack than b1's
class Tree {
 public:
  // The indexes from `begin` up to `end` at some depth.
  struct Range {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  Tree(const Fleet& fleet, Levels levels);

  const Levels& levels() const { return levels_; }
  std::size_t hostDepth() const { return levels_.size() + 1; }
  std::uint32_t width(std::size_t depth) const;
  // The domains of a depth that lie in the spot.
  Range below(Spot spot, std::size_t depth) const;
  Spot above(Spot spot, std::size_t depth) const;
  const std::string& value(Spot spot) const { return branches_[spot.depth][spot.index].value; }

  HostId host(std::uint32_t index) const { return hosts_[index]; }
  std::optional<Spot> spotOf(HostId host) const;
  // The domain of the last level that has these values.
  std::optional<Spot> find(const std::vector<std::string>& values) const;
  // The seats must be in the tree's order.
  api::TopologyAssignment assignmentOf(const Seats& seats) const;

 private:
  struct Branch {
    std::uint32_t parent = 0;
    Range children;
    std::string value;
  };

  Levels levels_;
  // By depth.
  std::vector<std::vector<Branch>> branches_;
  std::vector<HostId> hosts_;
  // By host, one more than its index, or 0.
  std::vector<std::uint32_t> positions_;
};

// The first level for which the node has no value, or null.
const std::string* missingLevel(const api::Node& node, const Levels& levels);

}  // namespace muster::fit::topology
