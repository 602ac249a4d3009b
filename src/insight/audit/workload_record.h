#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/workload.h"
#include "insight/audit/devices.h"

namespace muster::insight {

inline constexpr const char* kSliceAnnotation = "kueue.x-k8s.io/workload-slice-name";

// The little of a Workload that an audit keeps.
struct WorkloadRecord {
  // What its conditions say. A Workload that is being deleted counts as evicted.
  enum class Stage { Waiting, Reserved, Remote, Admitted, Evicted, Inactive, Finished };

  struct FlavorShare {
    std::string flavor;
    Devices devices;
  };
  // A pod set whose quota goes by other names or amounts than its template, as with resource
  // claims, transformations and LimitRange defaults.
  struct Charge {
    std::string podSet;
    Devices perPod;
  };

  Key key;
  Uid uid;
  ResourceVersion version;
  // The controller comes first.
  std::vector<api::OwnerReference> owners;
  // The job that it was made for, if no owner reference is left.
  Uid formerOwner;
  // Shared by the successive Workloads of an elastic job.
  std::string slice;
  std::string queue;
  // Empty without a reservation.
  std::string clusterQueue;
  // The worker to which MultiKueue has sent it, or empty.
  std::string cluster;

  Stage stage = Stage::Waiting;
  // Of the condition that put it in this stage.
  Time since;
  std::string reason;
  std::string message;
  // When PodsReady last turned false, if it is false.
  std::optional<Time> unreadySince;
  bool podsReady = false;
  // Some field could not be read.
  bool damaged = false;
  bool active = true;
  bool deleted = false;
  bool hasOwnFinalizer = false;
  std::vector<Symbol> foreignFinalizers;

  Devices requested;
  // Its stored reservation, less what its finished pods have given back.
  Devices reserved;
  std::vector<FlavorShare> flavors;
  std::vector<Charge> charges;
  std::size_t podSets = 0;

  // Whether the reservation counts even with no pod.
  bool holdsQuota() const { return stage > Stage::Waiting && stage < Stage::Inactive; }
  bool startsPodsHere() const { return stage == Stage::Admitted || stage == Stage::Evicted; }
};

// Nothing for a Workload that asks for no device, unless `always`.
std::optional<WorkloadRecord> recordOf(const api::Workload& workload,
                                       const gpu::Accelerators& accelerators, bool always = false);

}  // namespace muster::insight
