#include "controllers/cluster.h"

#include <algorithm>
#include <utility>

#include "api/codec.h"
#include "api/well_known.h"
#include "jobs/admission.h"
#include "jobs/naming.h"
#include "jobs/registry.h"
#include "jobs/slices.h"
#include "lifecycle/state.h"
#include "multikueue/managed_by.h"

namespace muster::controllers {
namespace {

using IndexTerms = std::vector<std::string>;

IndexTerms controllerTerm(const api::Workload& workload) {
  const api::OwnerReference* owner = workload.metadata.controller();
  return owner == nullptr ? IndexTerms{} : IndexTerms{owner->uid.text};
}

IndexTerms workloadTerm(const api::ObjectMeta& metadata, std::string_view name) {
  return name.empty() ? IndexTerms{} : IndexTerms{Key{metadata.key.ns, std::string(name)}.text()};
}

}  // namespace

JobKind::JobKind(net::Scheduler& scheduler, kube::ApiServer& server, const jobs::Adapter& kind)
    : adapter(kind),
      cache(scheduler, server, kind.resource(),
            [this](const Json& stored) {
              const Json whole = references.empty() ? Json() : joined(stored);
              const Json& object = references.empty() ? stored : whole;
              jobs::Job job = adapter.read(object);
              job.delegated = multikueue::isDelegated(adapter.resource(), object);
              if (tap) tap(job, object);
              return job;
            },
            {.optional = kind.resource() != api::kJobs}),
      byPrebuiltWorkload(cache.addIndex([](const jobs::Job& job) {
        return workloadTerm(
            job.metadata, jobs::claimsWorkload(job.metadata) ? jobs::workloadKeyOf(job).name : "");
      })) {
  const auto extractOf = [this](const Json& object) {
    return Json(adapter.extractOf(object), boost::json::storage_ptr());
  };
  for (const api::Resource& resource : kind.referencedKinds()) {
    references
        .emplace_back(scheduler, server, resource, extractOf, kube::Selection{.optional = true})
        .onChange([this](const auto& before, const auto& after) {
          if ((before ? *before : Json()) != (after ? *after : Json())) cache.reread();
        });
  }
}

Json JobKind::joined(const Json& object) const {
  Json whole(object, boost::json::storage_ptr());
  for (const jobs::Reference& reference : adapter.referencesOf(object)) {
    for (const kube::Cache<Json>& extracts : references) {
      if (extracts.resource().kind != reference.kind) continue;
      const std::string ns(
          extracts.resource().namespaced ? asText(at(object, "metadata", "namespace")) : "");
      if (const auto found = extracts.find({ns, reference.name})) {
        ensure(whole, reference.member) = *found;
      }
    }
  }
  return whole;
}

Cluster::Cluster(net::Scheduler& scheduler, kube::ApiServer& server, const api::Config& config)
    : namespaces(scheduler, server, api::kNamespaces, api::read<api::Namespace>),
      limitRanges(scheduler, server, api::kLimitRanges, api::read<api::LimitRange>),
      runtimeClasses(scheduler, server, api::kRuntimeClasses, api::read<api::RuntimeClass>),
      priorityClasses(scheduler, server, api::kPriorityClasses, api::read<api::PriorityClass>),
      workloadPriorityClasses(scheduler, server, api::kWorkloadPriorityClasses,
                              api::read<api::WorkloadPriorityClass>),
      flavors(scheduler, server, api::kResourceFlavors, api::read<api::ResourceFlavor>),
      topologies(scheduler, server, api::kTopologies, api::read<api::Topology>),
      admissionChecks(scheduler, server, api::kAdmissionChecks, api::read<api::AdmissionCheck>),
      provisioningConfigs(scheduler, server, api::kProvisioningRequestConfigs,
                          api::read<api::ProvisioningRequestConfig>),
      cohorts(scheduler, server, api::kCohorts, api::read<api::Cohort>),
      clusterQueues(scheduler, server, api::kClusterQueues, api::read<api::ClusterQueue>),
      localQueues(scheduler, server, api::kLocalQueues, api::read<api::LocalQueue>),
      workloads(scheduler, server, api::kWorkloads, api::read<api::Workload>),
      pods(scheduler, server, api::kPods,
           [this](const Json& pod) { return readWatchedPod(pod, placesPods_); },
           {.fieldSelector = kUnendedPods}),
      nodes(scheduler, server, api::kNodes, api::readNode, {.optional = true}),
      lineage(config),
      config_(config),
      workloadsByOwner_(workloads.addIndex(controllerTerm)),
      podsByWorkload_(pods.addIndex(
          [](const api::Pod& pod) { return workloadTerm(pod.metadata, pod.workload); })),
      podsByOwner_(pods.addIndex([](const WatchedPod& pod) {
        return pod.controller.empty() ? IndexTerms{} : IndexTerms{pod.controller.text};
      })) {
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    jobKinds.push_back(std::make_unique<JobKind>(scheduler, server, *adapter));
    jobKinds.back()->cache.onChange([this](const JobPtr& before, const JobPtr& after) {
      lineage.noteJob((after ? after : before)->metadata, after != nullptr);
    });
  }
  topologies.onChange([this](const auto&, const auto&) { startPlacing(); });
  if (jobs::gated::gatesPods(config)) gated.emplace(scheduler, server, config, *this);
  if (!config.resources.deviceClassMappings.empty()) devices.emplace(scheduler, server, config);
  workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    if (before && after && before->metadata.ownerReferences == after->metadata.ownerReferences) {
      return;
    }
    if (before) lineage.noteWorkload(before->metadata, false);
    if (after) lineage.noteWorkload(after->metadata, true);
  });
}

// The pods come first, so that no node is ever taken for empty.
void Cluster::startPlacing() {
  if (std::exchange(placesPods_, true)) return;
  readingNodes_ = true;
  pods.reread();
  pods.refresh([this] {
    podsDetailed_ = true;
    nodes.refresh([this] {
      readingNodes_ = false;
      if (nodesRead_) std::exchange(nodesRead_, nullptr)();
    });
  });
}

void Cluster::whenNodesAreRead(std::function<void()> done) {
  if (!readingNodes_) return done();
  nodesRead_ = std::move(done);
}

std::vector<WatchedPodPtr> Cluster::podsUnder(const Key& workload) const {
  return pods.byIndex(podsByWorkload_, workload.text());
}

jobs::FlavorLookup Cluster::flavorLookup() const {
  return [this](const std::string& name) { return flavors.find({"", name}); };
}

JobKind* Cluster::kindOf(const api::OwnerReference& owner) const {
  for (const auto& kind : jobKinds) {
    const api::Resource& resource = kind->adapter.resource();
    if (owner.kind == resource.kind && owner.apiVersion == resource.apiVersion()) return kind.get();
  }
  return nullptr;
}

std::optional<bool> Cluster::manages(const jobs::Job& job) const {
  if (job.runsElsewhere || !jobs::isQueued(job.metadata, config_)) return false;
  const std::optional<bool> covered = lineage.covers(job.metadata);
  if (covered == true) return false;
  const auto ns = namespaces.find({"", job.metadata.key.ns});
  if (!ns || !covered) return std::nullopt;
  return config_.managedJobsNamespaceSelector.matches(ns->metadata.labels);
}

std::vector<WorkloadPtr> Cluster::workloadsOwnedBy(const Uid& owner) const {
  return workloads.byIndex(workloadsByOwner_, owner.text);
}

WorkloadPtr Cluster::workloadOf(const jobs::Job& job) const {
  std::vector<WorkloadPtr> owned = workloadsOwnedBy(job.metadata.uid);
  std::erase_if(owned, [&](const WorkloadPtr& workload) {
    return workload->metadata.key.ns != job.metadata.key.ns;
  });
  jobs::keepCurrentSlices(owned);
  if (owned.size() > 1) {
    const Key expected = jobs::workloadKeyOf(job);
    for (const WorkloadPtr& workload : owned) {
      if (workload->metadata.key == expected) return workload;
    }
  }
  return owned.empty() ? nullptr : owned.front();
}

std::string Cluster::clusterQueueOf(const api::Workload& workload) const {
  if (lifecycle::isReserved(workload.status)) return workload.status.admission->clusterQueue;
  const auto local = localQueues.find({workload.metadata.key.ns, workload.spec.queueName});
  return local ? local->spec.clusterQueue : "";
}

JobPtr Cluster::claimantOf(const Key& workload) const {
  for (const auto& kind : jobKinds) {
    for (const JobPtr& job : kind->cache.byIndex(kind->byPrebuiltWorkload, workload.text())) {
      if (manages(*job) == true && !job->metadata.deletionTimestamp && !job->ending) return job;
    }
  }
  return nullptr;
}

WorkloadPtr Cluster::admittedUnclaimed(const Key& workload) const {
  WorkloadPtr found = workloads.find(workload);
  return found && found->metadata.controller() == nullptr && lifecycle::mayRun(*found) ? found
                                                                                       : nullptr;
}

LivePods Cluster::livePods(const Key& workload, const Uid& job, Time now) const {
  LivePods live;
  for (const auto& found : {podsUnder(workload), pods.byIndex(podsByOwner_, job.text)}) {
    for (const auto& pod : found) {
      const std::optional<Time>& graceEnd = pod->metadata.deletionTimestamp;
      if (pod->terminal || pod->metadata.key.ns != workload.ns) continue;
      if (!graceEnd) return {.any = true};
      if (*graceEnd > now) live = {true, std::max(live.until.value_or(now), *graceEnd)};
    }
  }
  return live;
}

}  // namespace muster::controllers
