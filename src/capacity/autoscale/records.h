#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/machines.h"
#include "api/node.h"
#include "capacity/booking.h"

// What the autoscaler stores in the cluster. A record that cannot be read counts as absent.
namespace muster::capacity::autoscale {

inline constexpr const char* kPurchasesAnnotation = "muster.dev/purchases";
inline constexpr const char* kRemovalAnnotation = "muster.dev/removal";
inline constexpr const char* kShieldAnnotation =
    "cluster-autoscaler.kubernetes.io/scale-down-disabled";
// Says that the shield is muster's. It holds the value that the shield replaced, if any.
inline constexpr const char* kOwnShieldAnnotation = "muster.dev/shield";

// Machines that muster has bought for gangs. Like machines need no names: they are the newest
// ones, and none is older than `since`.
struct Debt {
  int count = 0;
  Time since;

  void add(int more, Time from);
  // Returns how many of them it could not take.
  int take(int wanted);
  bool covers(const api::Machine& machine) const {
    return count > 0 && machine.metadata.creationTimestamp >= since;
  }
};

// On a group. It changes in the same write as `spec.replicas`.
struct Purchases {
  Uid group;
  // As muster last left them, which shows a second writer.
  int replicas = 0;
  // They go back as soon as no booking counts on them.
  Debt unused;
  // They have run pods, and go back once they are unneeded.
  Debt used;
  std::optional<Time> boughtAt;
  // Machines that `replicas` no longer counts, and that are still there.
  std::set<std::string, std::less<>> removing;
  // Purchases that went wrong one after the other.
  int setbacks = 0;
  std::optional<Time> setbackAt;

  int owed() const { return unused.count + used.count; }
};

Purchases readPurchases(const api::MachineGroup& group);
std::string textOf(const Purchases& purchases);

enum class Motive : std::uint8_t { Returned, Failed, Unneeded };

// The value of muster's delete mark on a Machine.
std::string markFor(Motive motive);
std::optional<Motive> readMark(const api::Machine& machine);

// On a node, in the same write as its taint.
struct Removal {
  Motive motive = Motive::Unneeded;
  Time since;
  // The cordon is muster's.
  bool cordoned = false;
  // The UIDs of the pods that were judged free to move.
  std::set<std::string, std::less<>> pods;
};

std::optional<Removal> readRemoval(const api::Node& node);
std::string textOf(const Removal& removal);

// In a request's provisioningClassDetails.
inline constexpr const char* kRefusedSinceDetail = "muster.dev/refused-since";
inline constexpr const char* kShortSinceDetail = "muster.dev/short-since";

std::vector<Place> readPlaces(const StringMap& details, std::size_t podSets);
// Replaces the stored places. False, with none stored, if there are too many.
bool storePlaces(StringMap& details, std::vector<Place> places);
// The key of the node label that steers one pod set.
std::string steeringLabel(const Uid& request, std::size_t podSet);

}  // namespace muster::capacity::autoscale
