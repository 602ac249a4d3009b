#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/pod_view.h"

namespace muster::capacity {

struct PodSet {
  // From `api::readPodView`.
  api::PodViewPtr pod;
  int count = 0;
  // The node label that steers its pods, which also tells them from those of other pod sets. Empty
  // if they are not steered. A plan clears it where steering would break a topology spread.
  StringMap selector;
};

// One machine's share of a gang.
struct Place {
  // Empty while the machine has no Node.
  std::string node;
  // Empty for a node outside every group.
  std::string group;
  // By pod set, bound pods included. The node needs the label of each pod set that has any.
  std::vector<int> pods;

  bool operator==(const Place&) const = default;
};

// A gang and its room. A new gang is a booking without places.
struct Booking {
  // The ProvisioningRequest that its pods name.
  Key request;
  std::vector<PodSet> podSets;
  std::vector<Place> places;
  // When the request was made. An earlier one can have had the same name.
  Time madeAt;
};

// How a booking stands in the cluster as it is now.
struct Standing {
  // Brought up to date: machines that have registered are named, and lost places are dropped.
  Booking booking;
  // How many of its places have started.
  int nodesReady = 0;
  int podsBound = 0;
  int podsUnbound = 0;
  // Unbound pods for which it has no room. `Board::book` repairs that.
  int podsWithoutRoom = 0;

  int nodes() const { return static_cast<int>(booking.places.size()); }
  bool ready() const { return podsWithoutRoom == 0 && nodesReady == nodes(); }
  bool consumed() const { return podsUnbound == 0; }
};

// Machines to add, by the name of their group.
using Purchase = std::map<std::string, int>;

struct Refusal {
  enum class Cause : std::uint8_t {
    // A constraint cannot be evaluated, or the pods would not be admitted.
    Unknown,
    // The nodes have too little room, and no machine that may be bought would add any.
    NoRoom,
    // A group's maximum or a limit of the cluster.
    Limit,
    // A group that would help is backed off.
    BackedOff,
  };

  Cause cause = Cause::NoRoom;
  // Names the pod set, and the limit or constraint.
  std::string message;
  // It would fit once other pods, bookings and back-offs had ended and every node was healthy, or a
  // claim may yet be bound.
  bool waitingCouldHelp = false;
  // The started nodes on which it found room, and how many it needs if the rest are like the best.
  int nodesReady = 0;
  int nodesNeeded = 0;
};

struct Plan {
  // If this is set, the rest is empty.
  std::optional<Refusal> refusal;
  Standing standing;
  Purchase purchase;
  // What the plan cannot promise, as sentences for the gang's owner.
  std::vector<std::string> caveats;
};

// For pods that belong to no gang.
struct PodsPlan {
  struct Unhelped {
    std::vector<Key> pods;
    Refusal refusal;
  };

  Purchase purchase;
  // Those that the purchase is for.
  std::vector<Key> helped;
  std::vector<Unhelped> unhelped;
};

}  // namespace muster::capacity
