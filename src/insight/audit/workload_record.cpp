#include "insight/audit/workload_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "api/well_known.h"
#include "fit/requests.h"
#include "lifecycle/state.h"

namespace muster::insight {
namespace {

template <class Item>
const Item* itemNamed(const std::vector<Item>& list, const std::string& name) {
  const auto found = std::ranges::find(list, name, &Item::name);
  return found == list.end() ? nullptr : &*found;
}

// An administrator can give a device class any name in quota. It is then the name that the
// scheduler charges and that no container asks for.
bool standsForClaims(const std::string& resource, const api::PodShape& pod) {
  if (pod.claimTemplates.empty() || resource.starts_with("hugepages-")) return false;
  for (const char* plain : {"cpu", "memory", "pods", "ephemeral-storage"}) {
    if (resource == plain) return false;
  }
  const auto asks = [&](const api::ContainerShape& container) {
    return container.resources.requests.contains(resource) ||
           container.resources.limits.contains(resource);
  };
  return std::ranges::none_of(pod.containers, asks) &&
         std::ranges::none_of(pod.initContainers, asks);
}

// One pod's share of what the scheduler has counted for `count` of them.
Devices shareOfOnePod(const ResourceList& total, std::int64_t count, const api::PodShape& pod,
                      const gpu::Accelerators& accelerators) {
  Devices share;
  if (count <= 0) return share;
  for (const auto& [name, quantity] : total) {
    if (accelerators.matches(name) || standsForClaims(name, pod)) {
      add(share, name, quantity.wholeValue() / count);
    }
  }
  return share;
}

void reserveDevices(WorkloadRecord& record, const api::PodSetAssignment& assignment,
                    const Devices& perPod, std::int64_t count) {
  add(record.reserved, perPod, count);
  for (const auto& [resource, amount] : perPod) {
    const std::string flavor(lookup(assignment.flavors, resource));
    auto share = std::ranges::find(record.flavors, flavor, &WorkloadRecord::FlavorShare::flavor);
    if (share == record.flavors.end()) share = record.flavors.insert(share, {flavor});
    add(share->devices, resource, amount * count);
  }
}

// Few shapes recur in many Workloads.
const ResourceList& requestsOfShape(const std::shared_ptr<const api::PodShape>& shape) {
  constexpr std::size_t kMostRemembered = 1000;
  thread_local std::unordered_map<std::shared_ptr<const api::PodShape>, ResourceList> known;
  if (known.size() >= kMostRemembered) known.clear();
  const auto [entry, added] = known.try_emplace(shape);
  std::string ignored;
  if (added) entry->second = fit::podRequests(*shape, {}, ignored);
  return entry->second;
}

void countPodSet(WorkloadRecord& record, const api::PodSet& podSet,
                 const api::WorkloadStatus& status, const gpu::Accelerators& accelerators) {
  const api::PodShape& pod = *podSet.podTemplate.shape;
  const auto* spare = itemNamed(status.reclaimablePods, podSet.name);
  const std::int64_t wanted = std::max(podSet.count, 0);
  const std::int64_t left = wanted - std::clamp<std::int64_t>(spare ? spare->count : 0, 0, wanted);
  const auto* assignment = lifecycle::isReserved(status)
                               ? itemNamed(status.admission->podSetAssignments, podSet.name)
                               : nullptr;
  const std::int64_t admitted = assignment ? assignment->count.value_or(podSet.count) : 0;

  Devices own = devicesIn(requestsOfShape(podSet.podTemplate.shape), accelerators);
  Devices perPod;
  if (assignment != nullptr) {
    perPod = shareOfOnePod(assignment->resourceUsage, admitted, pod, accelerators);
  } else if (const auto* counted = itemNamed(status.resourceRequests, podSet.name)) {
    perPod = shareOfOnePod(counted->resources, left, pod, accelerators);
  }
  // Where quota is kept in credits, the devices that they pay for are still what is held.
  if (perPod.empty()) {
    perPod = std::move(own);
  } else if (perPod != own) {
    record.charges.push_back({podSet.name, perPod});
  }
  add(record.requested, perPod, assignment ? wanted : left);
  if (assignment != nullptr) reserveDevices(record, *assignment, perPod, std::min(admitted, left));
}

// Before `clusterName` existed, only the check's message told that MultiKueue had placed it.
std::string remoteClusterOf(const api::WorkloadStatus& status) {
  if (status.clusterName) return *status.clusterName;
  for (const api::AdmissionCheckState& check : status.admissionChecks) {
    constexpr std::string_view kLead = "The workload got reservation on \"";
    if (!check.message.starts_with(kLead)) continue;
    const std::string rest = check.message.substr(kLead.size());
    return rest.substr(0, rest.find('"'));
  }
  return {};
}

void enterStage(WorkloadRecord& record, WorkloadRecord::Stage stage,
                const api::Condition* condition) {
  record.stage = stage;
  if (condition == nullptr) return;
  record.since = condition->lastTransitionTime;
  record.reason = condition->reason;
  record.message = condition->message;
}

void noteWait(WorkloadRecord& record, const api::Workload& workload) {
  const api::Conditions& conditions = workload.status.conditions;
  enterStage(record, WorkloadRecord::Stage::Waiting,
             api::findCondition(conditions, api::conditions::kQuotaReserved));
  const api::Condition* requeued = api::findCondition(conditions, api::conditions::kRequeued);
  record.since = requeued ? requeued->lastTransitionTime : workload.metadata.creationTimestamp;
  if (!record.reason.empty()) return;
  record.reason = "Unevaluated";
  record.message = "The scheduler has not looked at it yet";
}

void noteReservation(WorkloadRecord& record, const api::Workload& workload) {
  using Stage = WorkloadRecord::Stage;
  const api::WorkloadStatus& status = workload.status;
  const api::Condition* admitted = lifecycle::trueCondition(status, api::conditions::kAdmitted);
  const api::Condition* began =
      admitted ? admitted : lifecycle::trueCondition(status, api::conditions::kQuotaReserved);
  record.stage = admitted ? Stage::Admitted : Stage::Reserved;
  record.since = began->lastTransitionTime;
  if (const std::string cluster = remoteClusterOf(status); !cluster.empty()) {
    record.stage = Stage::Remote;
    record.cluster = cluster;
    record.message = "Its pods are in the cluster " + cluster;
    return;
  }
  for (const api::AdmissionCheckState& check : status.admissionChecks) {
    if (admitted != nullptr || check.state == api::CheckState::Ready) continue;
    record.reason = "AdmissionCheck";
    record.message = fmt::format("Waits for the check {}{}{}", check.name,
                                 check.message.empty() ? "" : ": ", check.message);
    return;
  }
}

void noteStage(WorkloadRecord& record, const api::Workload& workload) {
  using Stage = WorkloadRecord::Stage;
  const api::WorkloadStatus& status = workload.status;
  const api::Condition* evicted = lifecycle::trueCondition(status, api::conditions::kEvicted);
  record.since = workload.metadata.creationTimestamp;
  if (const auto* finished = lifecycle::trueCondition(status, api::conditions::kFinished)) {
    enterStage(record, Stage::Finished, finished);
  } else if (!workload.spec.active) {
    enterStage(record, Stage::Inactive, evicted);
  } else if (const auto& deletion = workload.metadata.deletionTimestamp) {
    const api::Condition deleted{
        .reason = "Deleted", .message = "It is being deleted", .lastTransitionTime = *deletion};
    enterStage(record, lifecycle::isReserved(status) ? Stage::Evicted : Stage::Inactive, &deleted);
  } else if (!lifecycle::isReserved(status)) {
    noteWait(record, workload);
  } else if (evicted != nullptr) {
    enterStage(record, Stage::Evicted, evicted);
  } else {
    noteReservation(record, workload);
  }
  const auto* ready = api::findCondition(status.conditions, api::conditions::kPodsReady);
  record.podsReady = ready != nullptr && ready->isTrue();
  if (ready != nullptr && !record.podsReady) record.unreadySince = ready->lastTransitionTime;
}

void noteIdentity(WorkloadRecord& record, const api::ObjectMeta& meta) {
  record.key = meta.key;
  record.uid = meta.uid;
  record.version = meta.resourceVersion;
  record.owners = meta.ownerReferences;
  std::ranges::stable_partition(record.owners, &api::OwnerReference::controller);
  if (record.owners.empty()) record.formerOwner.text = lookup(meta.labels, api::labels::kJobUid);
  record.slice = lookup(meta.annotations, kSliceAnnotation);
  record.deleted = meta.deletionTimestamp.has_value();
  record.foreignFinalizers = meta.finalizers;
  record.hasOwnFinalizer = std::erase(record.foreignFinalizers, api::kResourceInUseFinalizer) > 0;
}

}  // namespace

std::optional<WorkloadRecord> recordOf(const api::Workload& workload,
                                       const gpu::Accelerators& accelerators, bool always) {
  WorkloadRecord record;
  const bool reserved = lifecycle::isReserved(workload.status);
  // Until the scheduler has counted them, claims may be for anything.
  bool uncountedClaims = false;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    countPodSet(record, podSet, workload.status, accelerators);
    uncountedClaims =
        uncountedClaims || (!reserved && !podSet.podTemplate.shape->claimTemplates.empty());
  }
  if (record.requested.empty() && !uncountedClaims && !always) return std::nullopt;
  noteIdentity(record, workload.metadata);
  noteStage(record, workload);
  record.queue = workload.spec.queueName;
  if (reserved) record.clusterQueue = workload.status.admission->clusterQueue;
  record.damaged = !workload.problem.empty();
  record.active = workload.spec.active;
  record.podSets = workload.spec.podSets.size();
  return record;
}

}  // namespace muster::insight
