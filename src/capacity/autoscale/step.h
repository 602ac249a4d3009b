#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/machines.h"
#include "api/provisioning.h"
#include "capacity/inventory.h"
#include "capacity/node_template.h"

// The autoscaler as a function from what the cluster holds to the writes that it wants. All that
// must outlive a crash is in the cluster; docs/gang-autoscaling.md says where.
namespace muster::capacity::autoscale {

// A PodTemplate object.
struct StoredTemplate {
  api::ObjectMeta metadata;
  api::PodViewPtr view;
  // From `placeholders::schedulingFields`.
  Json schedulingFields;
};

StoredTemplate readStoredTemplate(const Json& object);

// The Lease of another autoscaler.
struct ForeignLease {
  api::ObjectMeta metadata;
  Time heldUntil;
  // How long each renewal lasts. Zero if nobody holds it.
  Duration term{0};
};

struct Snapshot {
  api::AutoscalerSettings settings;
  // Without its policy, groups and leaving nodes, which a step works out.
  Inventory inventory;
  Shared<api::ProvisioningRequest> requests;
  Shared<StoredTemplate> templates;
  // MachineSets and MachineDeployments of both APIs.
  Shared<api::MachineGroup> groups;
  Shared<api::Machine> machines;
  Shared<api::ClusterAutoscaler> clusterAutoscalers;
  Shared<api::MachineAutoscaler> machineAutoscalers;
  Shared<api::GroupPriorities> priorities;
  Shared<ForeignLease> leases;
  // When the Workload behind a request for placeholders was admitted, by the request's UID.
  std::map<Uid, Time> admittedAt;
  // Why the API server has refused a request's last placeholder, by the request's UID.
  std::map<Uid, std::string> refusedPlaceholders;
  // False while a watch of nodes, pods or requests is broken. Nothing is removed then.
  bool fresh = true;
  // False while a machine API cannot be read.
  bool allGroupsKnown = true;
};

// What one step leaves for the next. Losing it only restarts waiting times.
struct Memory {
  struct OfGroup {
    // The last member that had started.
    std::shared_ptr<const api::Node> sample;
    DeclaredNode declared;
    Time declaredAt;
    // Machines whose nodes were not as declared, since the last one that was.
    std::set<std::string, std::less<>> contradicting;
    std::string contradiction;
    Time contradictedAt;
    // By new Machine, when its node was first seen Ready with its GPUs.
    std::map<std::string, Time, std::less<>> upSince;
    // Since when it has fewer Machines than replicas.
    std::optional<Time> shortSince;
    // The version on which its last cut was asked for. The cut can land until that changes.
    std::optional<ResourceVersion> cutFrom;
  };

  std::map<Uid, OfGroup> groups;
  // Each request's version, and when that was first seen.
  std::map<Uid, std::pair<ResourceVersion, Time>> requests;
  std::map<std::string, Time, std::less<>> unneededSince;
  std::set<std::string, std::less<>> stuck;
  // By request, for pending pods that have outlived theirs.
  std::map<Key, Time> orphanedSince;
  // When the caller last began to read a node's pods from the server, if that read has ended.
  std::map<std::string, Time, std::less<>> podsReadAt;
  std::optional<Time> lastRemoval;
  std::optional<Time> lastFailedDrain;
};

// An object of the snapshot, which must outlive this.
struct Subject {
  std::string apiGroup;
  std::string kind;
  const api::ObjectMeta* metadata = nullptr;
};

// To be sent on the condition that its subject is still at the snapshot's version.
struct Write {
  enum class Verb : std::uint8_t { Patch, PatchStatus, Delete };

  Subject subject;
  Verb verb = Verb::Patch;
  // A merge patch.
  Json body;
  // For when it is done.
  std::vector<api::Event> events;
};

struct Eviction {
  const api::ObjectMeta* pod = nullptr;
  std::optional<std::int32_t> gracePeriodSeconds;
};

// Placeholder pods that differ only in their names.
struct Creation {
  Uid request;
  Json pod;
  std::vector<Key> keys;
};

// How things stand, for an operator.
struct Figures {
  struct OfClass {
    int waiting = 0;
    int provisioned = 0;
    std::optional<Time> oldestWaiting;
  };
  struct OfGroup {
    std::string name;
    int replicas = 0;
    int maxSize = 0;
    bool backedOff = false;
  };

  // Open requests.
  std::map<std::string, OfClass> classes;
  std::vector<OfGroup> groups;
  int placeholders = 0;
  int placeholdersRunning = 0;
};

// Something that is the case. Every step repeats it for as long as it is.
struct Notice {
  Subject subject;
  api::Event event;
};

struct Actions {
  // Beside, in place of Full, while another autoscaler is alive.
  api::AutoscalerMode mode = api::AutoscalerMode::Beside;
  // At most one for each object.
  std::vector<Write> writes;
  std::vector<Eviction> evictions;
  std::vector<Creation> creations;
  // Nodes that look empty. The caller reads their pods and notes that in `Memory::podsReadAt`.
  std::vector<std::string> readPodsOf;
  std::vector<Notice> notices;
  Figures figures;
  std::optional<Time> lookAgain;
  // How long a change to nodes or running pods can wait for the next step.
  Duration slack = std::chrono::seconds(10);
};

Actions step(const Snapshot& snapshot, Memory& memory);

}  // namespace muster::capacity::autoscale
