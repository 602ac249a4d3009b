#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "api/provisioning.h"
#include "capacity/booking.h"
#include "capacity/inventory.h"

namespace muster::capacity::placeholders {

using Pods = std::vector<const api::ClusterPod*>;

// A gang whose room is held by placeholders. It points into the pods that it was counted from.
struct Gathering {
  struct Set {
    // Neither spent nor being deleted. Those that run come first.
    Pods placeholders;
    // The job's own pods, bound or not.
    int arrived = 0;
  };

  // Unsteered, with a place wherever a placeholder is bound.
  Booking booking;
  std::vector<Set> sets;
  // Placeholders that have ended, or run where the job's pod could not follow. They must go before
  // their names can be used again.
  Pods spent;
  // The names of all its placeholders, whatever their state.
  std::set<std::string_view> names;
  int pods = 0;
  int placeholdersBound = 0;
  // On Ready nodes.
  int placeholdersRunning = 0;
  int podsArrived = 0;
  int podsBound = 0;

  // Its job may start, or has.
  bool provisioned = false;
  // It has waited so long that it lets later gangs pass.
  bool makesWay = false;
  // The API server refuses its placeholders.
  bool refused = false;

  bool lacksRoom() const { return placeholdersBound + podsBound < pods; }
};

// The nodes that placeholders stand on. It points into the inventory.
class Grounds {
 public:
  explicit Grounds(const Inventory& inventory);

  bool isReady(std::string_view node) const;
  // Whether it runs on a node that has since been cordoned, tainted or relabelled, or has lost
  // GPUs.
  bool strands(const api::ClusterPod& placeholder) const;

 private:
  struct Ground {
    const api::Node* node = nullptr;
    Pods pods;
  };

  std::map<std::string_view, Ground> grounds_;
};

// `related` are the request's placeholders and the pods that consume it.
Gathering countGathering(const api::ProvisioningRequest& request, Booking booking,
                         const Pods& related, const Grounds& grounds);

}  // namespace muster::capacity::placeholders
