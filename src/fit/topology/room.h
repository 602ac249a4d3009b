#pragma once

#include <map>
#include <memory>

#include "fit/topology/gang.h"

namespace muster::fit::topology {

// The nodes that a pod selects.
struct Census {
  int usable = 0;
  // By what keeps the pod away, such as "cordoned".
  std::map<std::string, int> unusable;
};

// How many copies of one pod each domain takes, in whole slices. It follows the fleet's changes
// host by host, so trying out a victim costs little in any size of cluster.
class Room {
 public:
  Room(Fleet& fleet, std::shared_ptr<const Tree> tree, Pod pod, Slicings slicings, View view);

  bool isFor(const Tree& tree, const Pod& pod, const Slicings& slicings, View view) const;
  const Tree& tree() const { return *tree_; }
  const Demand& demand() const { return demand_; }
  // The answers below hold as of the last call.
  void catchUp(const Fleet& fleet);

  int in(Spot spot) const {
    const int sum = sums_[spot.depth][spot.index];
    return sliceAt_[spot.depth] == 1 ? sum : sum - sum % sliceAt_[spot.depth];
  }
  // Whether some domain of that depth has room for the count.
  bool takes(std::size_t depth, std::int64_t count) const;
  // The domain of that depth with the least room that is enough, or with the most room.
  std::optional<Spot> tightest(std::size_t depth, std::int64_t count) const;
  std::optional<Spot> roomiest(std::size_t depth) const;

  // It reads every node after any change to the view. The idle one changes only with the nodes.
  const Census& census(const Fleet& fleet);

  // Both give seats in the tree's order, and need room for the count in whole slices.
  // In as few domains of each level as possible:
  Seats gather(Spot within, int count) const;
  // In the fullest domains, which keeps the empty ones whole:
  Seats fillGaps(int count) const;

 private:
  struct Share {
    std::uint32_t index = 0;
    int pods = 0;
  };

  int copiesOn(const Fleet& fleet, HostId host) const;
  void recount(const Fleet& fleet);
  std::vector<Share> byRisingRoom(Spot within, std::size_t depth) const;
  void descend(Spot spot, int count, Seats& seats) const;
  void descendAll(std::size_t depth, std::vector<Share> shares, Seats& seats) const;

  std::shared_ptr<const Tree> tree_;
  Pod pod_;
  Slicings slicings_;
  View view_;
  Demand demand_;
  // By depth.
  std::vector<int> sliceAt_;
  // By depth and domain, the room of its children together.
  std::vector<std::vector<int>> sums_;
  std::uint64_t version_ = 0;
  std::optional<Census> census_;
};

}  // namespace muster::fit::topology
