#include "multikueue/copies.h"

#include <algorithm>

#include "api/multikueue.h"
#include "api/well_known.h"
#include "base/names.h"
#include "base/patch.h"
#include "jobs/adapter.h"
#include "jobs/gated/member.h"
#include "jobs/naming.h"
#include "jobs/placement.h"
#include "multikueue/managed_by.h"
#include "multikueue/remote.h"

namespace muster::multikueue {
namespace {

namespace gated = jobs::gated;

void dropMembers(Json& object, std::initializer_list<const char*> names) {
  if (!object.is_object()) return;
  for (const char* name : names) object.get_object().erase(name);
}

// The spec, and of the metadata only what means the same in another cluster.
Json freshObject(const api::Resource& kind, const Json& stored, const Sender& sender) {
  api::ObjectMeta meta = api::readMetadata(stored);
  meta.labels.erase(api::labels::kJobUid);
  for (const char* mark : {api::annotations::kStopping, api::annotations::kAdmissionGatedBy,
                           api::annotations::kWorkload, jobs::kAdopted}) {
    meta.annotations.erase(mark);
  }
  meta.labels[api::multikueue::kOriginLabel] = sender.origin;
  meta.annotations[api::multikueue::kOriginUid] = meta.uid.text;
  meta.annotations[kAttempt] = attemptOf(sender.workload);
  return JsonObject{{"apiVersion", kind.apiVersion()},
                    {"kind", kind.kind},
                    {"metadata", JsonObject{{"namespace", meta.key.ns},
                                            {"name", meta.key.name},
                                            {"labels", toJson(meta.labels)},
                                            {"annotations", toJson(meta.annotations)}}},
                    {"spec", at(stored, "spec")}};
}

// Releases of Kueue differ in whether they read the label or the annotation, and not every name
// fits in a label.
void nameWorkloadAs(const char* key, Json& copy, const Sender& sender) {
  const std::string& name = sender.workload.metadata.key.name;
  ensure(copy, "metadata", "annotations", key) = name;
  if (isLabelValue(name)) ensure(copy, "metadata", "labels", key) = name;
}

// The worker may run no more pods than the manager has admitted. Only a Job's one pod set can have
// been admitted in part.
std::optional<std::int32_t> partialCountOf(const api::Workload& workload) {
  const auto& admission = workload.status.admission;
  if (!admission || workload.spec.podSets.size() != 1 || admission->podSetAssignments.size() != 1) {
    return std::nullopt;
  }
  const api::PodSet& podSet = workload.spec.podSets.front();
  const std::int32_t count = admission->podSetAssignments.front().count.value_or(podSet.count);
  return podSet.minCount && count < podSet.count ? std::optional(count) : std::nullopt;
}

// A minimum must lie below the count.
bool isAdmittedAtItsMinimum(const api::Workload& workload) {
  const auto count = partialCountOf(workload);
  return count && *count <= *workload.spec.podSets.front().minCount;
}

void restoreTemplates(const jobs::Job& job, Json& object, const api::Workload& workload) {
  // In this state a stop has only its last write left, which restores.
  jobs::Job stopped = job;
  stopped.suspended = stopped.stopping = true;
  stopped.startNoted = false;
  std::vector<jobs::Placement> placements = jobs::originalPlacements(job, &workload);
  if (const auto count = partialCountOf(workload); count && !placements.empty()) {
    placements.front().count = count;
  }
  const jobs::Patch patch = job.adapter->stop(stopped, placements);
  if (patch.edit) {
    patch.edit(object);
  } else {
    applyMergePatch(object, patch.body);
  }
  job.adapter->hold(object);
}

// The worker's API server derives these from the copy's own UID.
void dropGeneratedSelector(Json& spec) {
  if (isTrue(at(spec, "manualSelector"))) return;
  dropMembers(spec, {"selector"});
  if (at(spec, "template", "metadata", "labels").is_null()) return;
  dropMembers(ensure(spec, "template", "metadata", "labels"),
              {"controller-uid", "job-name", "batch.kubernetes.io/controller-uid",
               "batch.kubernetes.io/job-name"});
}

bool isOf(gated::Source source, const api::Workload& workload) {
  const auto group = gated::groupOfWorkload(workload.metadata);
  return group && group->source == source;
}

// They are not sent again, so the worker must neither keep room nor wait for them.
void dropSucceededPods(JsonArray& podSets, const api::Workload& workload) {
  for (const api::ReclaimablePod& done : workload.status.reclaimablePods) {
    auto* const podSet = std::find_if(podSets.begin(), podSets.end(), [&](const Json& each) {
      return asText(at(each, "name")) == done.name;
    });
    if (podSet == podSets.end()) continue;
    const std::int64_t left = asInteger(at(*podSet, "count")).value_or(1) - done.count;
    ensure(*podSet, "count") = left;
    if (left > 0) continue;
    const Json group = at(*podSet, "topologyRequest", "podSetGroupName");
    podSets.erase(podSet);
    // A worker refuses a group of one pod set.
    for (Json& other : podSets) {
      if (group.is_string() && at(other, "topologyRequest", "podSetGroupName") == group) {
        dropMembers(ensure(other, "topologyRequest"), {"podSetGroupName"});
      }
    }
  }
}

std::int64_t podsOf(const api::Workload& workload) {
  std::int64_t total = 0;
  for (const api::PodSet& podSet : workload.spec.podSets) total += podSet.count;
  return total;
}

}  // namespace

Json copyOfWorkload(const Json& stored, const Sender& sender) {
  Json copy = freshObject(api::kWorkloads, stored, sender);
  dropMembers(ensure(copy, "spec"), {"preemptionGates"});
  if (const auto count = partialCountOf(sender.workload)) {
    Json& podSet = ensure(copy, "spec", "podSets").as_array().front();
    ensure(podSet, "count") = *count;
    if (isAdmittedAtItsMinimum(sender.workload)) dropMembers(podSet, {"minCount"});
  }
  if (isOf(gated::Source::Group, sender.workload)) {
    dropSucceededPods(ensure(copy, "spec", "podSets").as_array(), sender.workload);
  }
  Json& metadata = ensure(copy, "metadata");
  ensure(metadata, "annotations", kReservedAt) = reservedAt(sender.workload);
  if (isOf(gated::Source::Pod, sender.workload)) {
    ensure(metadata, "annotations", gated::kIsGroupWorkload) = "true";
  }
  // A job adds this as it takes its prebuilt Workload, and pods do not.
  if (gated::groupOfWorkload(sender.workload.metadata)) {
    ensure(metadata, "finalizers").emplace_array().emplace_back(api::kResourceInUseFinalizer);
  }
  return copy;
}

Json copyOfJob(const jobs::Job& job, Json joined, const Sender& sender) {
  const api::Resource& kind = job.adapter->resource();
  restoreTemplates(job, joined, sender.workload);
  undelegate(kind, joined);
  Json copy = freshObject(kind, joined, sender);
  nameWorkloadAs(api::labels::kPrebuiltWorkload, copy, sender);
  if (isAdmittedAtItsMinimum(sender.workload)) {
    dropMembers(ensure(copy, "metadata", "annotations"), {api::annotations::kJobMinParallelism});
  }
  if (kind == api::kJobs) dropGeneratedSelector(ensure(copy, "spec"));
  // A job that vanished before the manager had seen its end would run again.
  if (kind == api::kJobs || kind.group == "jobset.x-k8s.io") {
    dropMembers(ensure(copy, "spec"), {"ttlSecondsAfterFinished"});
  } else if (kind.group == "kubeflow.org" && at(copy, "spec", "runPolicy").is_object()) {
    dropMembers(ensure(copy, "spec", "runPolicy"), {"ttlSecondsAfterFinished"});
  }
  return copy;
}

Json copyOfGated(const api::Resource& kind, const Json& stored, const Sender& sender) {
  Json copy = freshObject(kind, stored, sender);
  if (kind != api::kPods) return copy;
  // The worker's own admission sets these, and refuses values that differ.
  dropMembers(ensure(copy, "spec"), {"priority", "preemptionPolicy", "overhead"});
  nameWorkloadAs(api::labels::kPrebuiltWorkload, copy, sender);
  // Only a group can name its Workload, so a lone pod becomes a group of one.
  if (isOf(gated::Source::Pod, sender.workload)) {
    nameWorkloadAs(gated::kGroupName, copy, sender);
    Json& annotations = ensure(copy, "metadata", "annotations");
    ensure(annotations, gated::kGroupTotal) = "1";
    ensure(annotations, gated::kRoleHash) = api::kMainPodSet;
    ensure(annotations, gated::kRetriable) = "false";
  } else if (sender.admitted != nullptr) {
    ensure(copy, "metadata", "annotations", gated::kGroupTotal) =
        std::to_string(podsOf(*sender.admitted));
  }
  return copy;
}

}  // namespace muster::multikueue
