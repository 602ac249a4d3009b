#include "controllers/workloads/triggers.h"

#include "controllers/pause.h"
#include "jobs/naming.h"
#include "jobs/slices.h"

namespace muster::controllers {
namespace {

template <class Pointer>
const api::ObjectMeta& metadataOfEither(const Pointer& before, const Pointer& after) {
  return (after ? after : before)->metadata;
}

// Status writes, which are most changes to a queue, concern no Workload.
template <class Pointer>
bool queueRulesChanged(const Pointer& before, const Pointer& after) {
  return !before || !after || before->metadata.generation != after->metadata.generation ||
         before->metadata.annotations != after->metadata.annotations;
}

}  // namespace

WorkloadTriggers::WorkloadTriggers(Context& context, RunLog& runs, WorkQueue& queue,
                                   LedgerFeed& ledger)
    : context_(context), runs_(runs), queue_(queue), ledger_(ledger) {
  subscribe();
  subscribeToPods();
  if (context.cluster.devices) subscribeToDevices(*context.cluster.devices);
  for (const auto& kind : context.cluster.jobKinds) subscribeToJobs(*kind);
  // A class may have been edited while nobody led.
  context.cluster.workloadPriorityClasses.forEach([this](const api::WorkloadPriorityClass& found) {
    disturbances_.priorityClasses.insert(found.metadata.key.name);
  });
}

void WorkloadTriggers::subscribe() {
  Cluster& cluster = context_.cluster;
  const auto disturb = [this](std::set<std::string>& names, const std::string& name) {
    names.insert(name);
    context_.wake();
  };
  cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    if (before && after && before->status.admission != after->status.admission) {
      runs_.cleared.erase(after->metadata.uid);
    }
    const api::Workload& changed = *(after ? after : before);
    queue_.add(changed.metadata.key);
    if (const auto* owner = changed.metadata.controller();
        owner != nullptr && jobs::isSlice(changed)) {
      for (const WorkloadPtr& slice : context_.cluster.workloadsOwnedBy(owner->uid)) {
        queue_.add(slice->metadata.key);
      }
    }
  });
  cluster.clusterQueues.onChange([this, disturb](const auto& before, const auto& after) {
    if (!queueRulesChanged(before, after)) return;
    disturb(disturbances_.clusterQueues, metadataOfEither(before, after).key.name);
    disturbances_.quota = true;
  });
  cluster.cohorts.onChange([this](const auto& before, const auto& after) {
    if (!queueRulesChanged(before, after)) return;
    disturbances_.quota = true;
    context_.wake();
  });
  cluster.localQueues.onChange([this, disturb](const auto& before, const auto& after) {
    if (!queueRulesChanged(before, after)) return;
    disturb(disturbances_.namespaces, metadataOfEither(before, after).key.ns);
    disturbances_.quota = true;
  });
  cluster.limitRanges.onChange([this, disturb](const auto& before, const auto& after) {
    disturb(disturbances_.namespaces, metadataOfEither(before, after).key.ns);
  });
  cluster.namespaces.onChange([this, disturb](const auto& before, const auto& after) {
    if (before && after && before->metadata.labels == after->metadata.labels) return;
    disturb(disturbances_.namespaces, metadataOfEither(before, after).key.name);
  });
  cluster.workloadPriorityClasses.onChange([this, disturb](const auto& before, const auto& after) {
    if (!after || (before && before->value == after->value)) return;
    disturb(disturbances_.priorityClasses, after->metadata.key.name);
  });
  // A runtime class changes requests, and a flavor's labels decide whether a job can start.
  const auto disturbAll = [this](const auto&, const auto&) {
    disturbances_.everything = true;
    context_.wake();
  };
  cluster.runtimeClasses.onChange(disturbAll);
  cluster.flavors.onChange(disturbAll);
  // Writes that have not left are taken back, and admissions among them are decided anew.
  onPauseChange(context_, [this] {
    disturbances_.everything = disturbances_.quota = true;
    context_.wake();
  });
  // Workloads are read for placing only once there is a Topology, and judged once nodes are known.
  cluster.topologies.onChange([disturbAll](const auto& before, const auto& after) {
    if (!before) disturbAll(before, after);
  });
  cluster.nodes.onChange([this, disturbAll](const NodePtr& before, const NodePtr& after) {
    if (!std::exchange(hadNodes_, true)) disturbAll(before, after);
  });
  hadNodes_ = cluster.nodes.size() > 0;
}

void WorkloadTriggers::subscribeToJobs(JobKind& kind) {
  kind.cache.onChange([this](const JobPtr& before, const JobPtr& after) {
    const jobs::Job& job = *(after ? after : before);
    if (!before && job.suspended) ledger_.noteArrival(job.metadata.uid);
    if (!after) ledger_.forgetArrival(job.metadata.uid);
    for (const WorkloadPtr& workload : context_.cluster.workloadsOwnedBy(job.metadata.uid)) {
      Claim* claim = ledger_.find(workload->metadata.key, workload->metadata.uid);
      if (claim != nullptr) claim->ownerGone = !after;
      queue_.add(workload->metadata.key);
    }
    if (jobs::claimsWorkload(job.metadata)) queue_.add(jobs::workloadKeyOf(job));
  });
}

void WorkloadTriggers::subscribeToDevices(DeviceCatalog& devices) {
  devices.claimTemplates.onChange([this](const auto& before, const auto& after) {
    disturbances_.namespaces.insert((after ? after : before)->ns);
    context_.wake();
  });
  const auto disturbAll = [this] {
    disturbances_.everything = true;
    context_.wake();
  };
  devices.classes.onChange([disturbAll](const auto&, const auto&) { disturbAll(); });
  if (!devices.slices) return;
  devices.slices->onChange([disturbAll](const auto& before, const auto& after) {
    if (!before || !after || *before != *after) disturbAll();
  });
}

void WorkloadTriggers::subscribeToPods() {
  if (auto& gated = context_.cluster.gated) {
    gated->onChange([this, &gated](const jobs::gated::GroupId& id) {
      for (const WorkloadPtr& workload : gated->workloadsOf(id)) {
        Claim* claim = ledger_.find(workload->metadata.key, workload->metadata.uid);
        if (claim != nullptr) claim->askOwnerAfter = {};
        if (!jobs::isReplaced(*workload)) queue_.add(workload->metadata.key);
      }
    });
  }
  context_.cluster.pods.onChange([this](const auto& before, const auto& after) {
    if (before && after && before->terminal == after->terminal &&
        before->metadata.deletionTimestamp == after->metadata.deletionTimestamp) {
      return;
    }
    const WatchedPod& pod = *(after ? after : before);
    if (!pod.workload.empty()) queue_.add({pod.metadata.key.ns, pod.workload});
    for (const WorkloadPtr& workload : context_.cluster.workloadsOwnedBy(pod.controller)) {
      queue_.add(workload->metadata.key);
    }
  });
}

void WorkloadTriggers::queueDisturbed() {
  if (disturbances_ == Disturbances{}) return;
  const Disturbances changed = std::exchange(disturbances_, {});
  if (changed.quota) ledger_.noteQuotaEdit();
  context_.cluster.workloads.forEach([&](const api::Workload& workload) {
    const api::ObjectMeta& meta = workload.metadata;
    const auto& ref = workload.spec.priorityClassRef;
    if (Claim* claim = ledger_.find(meta.key, meta.uid);
        claim != nullptr && ref && changed.priorityClasses.contains(ref->name)) {
      claim->followClass = true;
    }
    // Any Workload's job may name a class that has just appeared.
    if (changed.everything || !changed.priorityClasses.empty() ||
        changed.namespaces.contains(meta.key.ns) ||
        changed.clusterQueues.contains(context_.cluster.clusterQueueOf(workload))) {
      queue_.add(meta.key);
    }
  });
}

}  // namespace muster::controllers
