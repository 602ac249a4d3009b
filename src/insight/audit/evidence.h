#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "api/checks.h"
#include "api/queues.h"
#include "api/resource.h"
#include "insight/audit/activity.h"
#include "insight/audit/pod_record.h"
#include "insight/audit/workload_record.h"

namespace muster::insight {

// A kind without its version, since an owner reference may name any.
struct GroupKind {
  std::string group;
  std::string kind;

  static GroupKind of(std::string_view apiVersion, std::string_view kind);
  static GroupKind of(const api::OwnerReference& owner) { return of(owner.apiVersion, owner.kind); }
  static GroupKind of(const api::Resource& resource) { return {resource.group, resource.kind}; }
  auto operator<=>(const GroupKind&) const = default;
};

inline const api::Resource kResourceClaims{"resource.k8s.io", "v1", "ResourceClaim",
                                           "resourceclaims", true};

// A job, or anything else between a job and its pods.
struct OwnerRecord {
  api::OwnerReference parent;
  // For a Job that has had failures: how many, and when its status last changed.
  std::int64_t failures = 0;
  Time changed;
};

OwnerRecord ownerRecordOf(const api::ObjectMeta& object);

struct NodeRecord {
  bool ready = false;
  Time readyChanged;
  Devices capacity;
  Devices allocatable;
  // What muster's own condition says: what is wrong with its GPUs, or empty if nothing is.
  std::optional<std::string> sickness;
};

// What has been read of a cluster.
struct Evidence {
  // No later than the reading of the pods, which must come before that of the Workloads. A Workload
  // that changes between the two is then young or stopped, and never looks abandoned.
  Time now;
  // The kinds that were read in full. Nothing follows from the absence of any other.
  std::set<GroupKind> complete;
  // If set, the pods of only these namespaces were read.
  std::optional<std::set<std::string>> podNamespaces;

  // Whether `add` also keeps the Workloads that ask for no device.
  bool everyWorkload = false;

  std::deque<WorkloadRecord> workloads;
  std::vector<std::shared_ptr<const PodRecord>> pods;
  std::unordered_map<Uid, OwnerRecord> owners;
  // What resource claims have been given, by the UID of the pod that uses them.
  std::unordered_map<Uid, Devices> claimed;
  std::map<std::string, NodeRecord> nodes;
  std::map<Key, api::LocalQueue> localQueues;
  std::map<std::string, api::ClusterQueue> clusterQueues;
  std::map<std::string, api::Cohort> cohorts;
  std::map<std::string, api::MultiKueueCluster> workers;
  // From Prometheus: what the GPUs did, and what is wrong with those of each node.
  std::shared_ptr<const Activity> activity;
  std::map<std::string, std::string> faults;
  // What is wrong with single objects.
  std::vector<std::string> problems;

  // Takes an object of any kind, Kueue's in either version. It may convert the object.
  void add(Json& object, const gpu::Accelerators& accelerators);
  // Whether `add` never looks into a list or map of that name, wherever it is.
  static bool ignores(std::string_view member);
  // Drops what a list that did not complete has added.
  void forget(const GroupKind& kind);

  bool has(const api::Resource& kind) const { return complete.contains(GroupKind::of(kind)); }
  bool hasPodsOf(const std::string& ns) const;
  // Null unless the node is known to be NotReady.
  const NodeRecord* deadNode(const std::string& name) const;
  // With those of its claims.
  Devices devicesOf(const PodRecord& pod) const;
};

}  // namespace muster::insight
