#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "api/checks.h"
#include "api/config.h"
#include "api/core.h"
#include "api/flavors.h"
#include "api/priority.h"
#include "api/queues.h"
#include "api/workload.h"
#include "controllers/lineage.h"
#include "controllers/pods/gated_pods.h"
#include "controllers/topology/watched_pod.h"
#include "controllers/workloads/device_catalog.h"
#include "jobs/adapter.h"
#include "jobs/placement.h"
#include "kube/cache.h"

namespace muster::controllers {

using WorkloadPtr = std::shared_ptr<const api::Workload>;
using NodePtr = std::shared_ptr<const api::Node>;
using JobPtr = std::shared_ptr<const jobs::Job>;

// The cached jobs of one kind.
struct JobKind {
  // Sees each job's raw JSON as it is read.
  using Tap = std::function<void(const jobs::Job&, const Json&)>;

  JobKind(net::Scheduler& scheduler, kube::ApiServer& server, const jobs::Adapter& kind);

  // The job's JSON with what it refers to, as its adapter needs it.
  Json joined(const Json& object) const;

  const jobs::Adapter& adapter;
  Tap tap;
  // The extract of each object to which a job may refer.
  std::deque<kube::Cache<Json>> references;
  kube::Cache<jobs::Job> cache;
  kube::IndexId byPrebuiltWorkload;
};

struct LivePods {
  bool any = false;
  // If every live pod is being deleted, when the last one's grace ends.
  std::optional<Time> until;
};

// Everything that muster watches, and the links between its objects.
struct Cluster {
  Cluster(net::Scheduler& scheduler, kube::ApiServer& server, const api::Config& config);

  kube::Cache<api::Namespace> namespaces;
  kube::Cache<api::LimitRange> limitRanges;
  kube::Cache<api::RuntimeClass> runtimeClasses;
  kube::Cache<api::PriorityClass> priorityClasses;
  kube::Cache<api::WorkloadPriorityClass> workloadPriorityClasses;
  kube::Cache<api::ResourceFlavor> flavors;
  kube::Cache<api::Topology> topologies;
  kube::Cache<api::AdmissionCheck> admissionChecks;
  kube::Cache<api::ProvisioningRequestConfig> provisioningConfigs;
  kube::Cache<api::Cohort> cohorts;
  kube::Cache<api::ClusterQueue> clusterQueues;
  kube::Cache<api::LocalQueue> localQueues;
  kube::Cache<api::Workload> workloads;
  // Only those that have not ended.
  kube::Cache<WatchedPod> pods;
  // Watched only once there is a Topology.
  kube::Cache<api::Node> nodes;
  std::vector<std::unique_ptr<JobKind>> jobKinds;
  // Each is absent unless the configuration needs it.
  std::optional<GatedPods> gated;
  std::optional<DeviceCatalog> devices;
  Lineage lineage;

  // Calls `visit` with each cache of a `Cluster` or a `const Cluster`.
  template <class Self, class Visit>
  static void forEachCache(Self& self, Visit visit) {
    const auto each = [&](auto&... caches) { (visit(caches), ...); };
    each(self.namespaces, self.limitRanges, self.runtimeClasses, self.priorityClasses,
         self.workloadPriorityClasses, self.flavors, self.topologies, self.admissionChecks,
         self.provisioningConfigs, self.cohorts, self.clusterQueues, self.localQueues,
         self.workloads, self.pods);
    if (self.nodes.synced()) visit(self.nodes);
    for (auto& kind : self.jobKinds) {
      for (auto& referenced : kind->references) visit(referenced);
      visit(kind->cache);
    }
    if (self.gated) {
      visit(self.gated->members);
      for (auto& parents : self.gated->parents) visit(parents);
    }
    if (self.devices) {
      each(self.devices->claimTemplates, self.devices->classes);
      if (self.devices->slices) visit(*self.devices->slices);
    }
  }

  jobs::FlavorLookup flavorLookup() const;
  // Null if the owner is of no kind that muster queues.
  JobKind* kindOf(const api::OwnerReference& owner) const;
  // Whether the job must pass through a queue. Unknown until its namespace and its owners are
  // cached.
  std::optional<bool> manages(const jobs::Job& job) const;
  // The Workload that the job owns, or null.
  WorkloadPtr workloadOf(const jobs::Job& job) const;
  std::vector<WorkloadPtr> workloadsOwnedBy(const Uid& owner) const;
  // The queue that holds its quota, or else the one that it waits in.
  std::string clusterQueueOf(const api::Workload& workload) const;
  // A managed job that claims this Workload, as prebuilt or by adoption, or null.
  JobPtr claimantOf(const Key& workload) const;
  // Null unless it is admitted and has no controller yet, as `muster adopt` leaves it.
  WorkloadPtr admittedUnclaimed(const Key& workload) const;
  // The pods that were started under the Workload or that the job controls.
  LivePods livePods(const Key& workload, const Uid& job, Time now) const;
  // Those that were started under the Workload.
  std::vector<WatchedPodPtr> podsUnder(const Key& workload) const;

  // Whether there is or was a Topology.
  bool placesPods() const { return placesPods_; }
  // Whether the nodes, and what each pod takes of them, have been read since.
  bool knowsNodes() const { return podsDetailed_ && nodes.synced(); }
  // Calls back once that reading, if one is under way, has ended or keeps failing.
  void whenNodesAreRead(std::function<void()> done);

 private:
  void startPlacing();

  const api::Config& config_;
  bool placesPods_ = false;
  bool podsDetailed_ = false;
  bool readingNodes_ = false;
  std::function<void()> nodesRead_;
  kube::IndexId workloadsByOwner_;
  kube::IndexId podsByWorkload_;
  kube::IndexId podsByOwner_;
};

inline constexpr const char* kUnendedPods = "status.phase!=Succeeded,status.phase!=Failed";

}  // namespace muster::controllers
