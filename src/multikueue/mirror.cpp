#include "multikueue/mirror.h"

#include <algorithm>

#include "api/well_known.h"
#include "base/json_buffer.h"
#include "jobs/gated/marks.h"
#include "jobs/reading.h"
#include "jobs/workload_for_job.h"

namespace muster::multikueue {
namespace {

void keepMember(Json& status, const Json& local, const char* name) {
  if (at(local, name).is_null()) {
    status.get_object().erase(name);
  } else {
    ensure(status, name) = at(local, name);
  }
}

template <class Test>
void dropConditions(Json& status, Test unwanted) {
  if (!at(status, "conditions").is_array()) return;
  JsonArray& all = ensure(status, "conditions").get_array();
  all.erase(std::remove_if(all.begin(), all.end(),
                           [&](const Json& each) { return unwanted(asText(at(each, "type"))); }),
            all.end());
  if (all.empty()) status.get_object().erase("conditions");
}

// The API server lets some of a Job's status move only one way, and a later run starts afresh.
void fitForJob(Json& status, const Json& local) {
  for (const char* count : {"succeeded", "failed"}) {
    if (asInteger(at(local, count)) > asInteger(at(status, count))) {
      keepMember(status, local, count);
    }
  }
  if (!at(local, "startTime").is_null()) keepMember(status, local, "startTime");
  if (jobs::endingOf(status, "Complete", "Failed")) return;
  dropConditions(status, [](std::string_view type) {
    return type == "FailureTarget" || type == "SuccessCriteriaMet";
  });
}

void fitForPod(Json& status, const Json& local) {
  for (const char* own : {"qosClass", "observedGeneration", "nominatedNodeName"}) {
    keepMember(status, local, own);
  }
  if (jobs::holdingCondition(status, "PodScheduled") != nullptr) return;
  // An autoscaler here would buy a node for a pod that is Unschedulable there.
  keepMember(status, local, "conditions");
}

}  // namespace

Json mirroredStatus(const Json& local, const Remote& remote) {
  auto parsed = parseStoredJson(remote.status);
  if (!parsed || !parsed->is_object()) return local;
  Json status = *std::move(parsed);
  if (remote.kind == api::kJobs) fitForJob(status, local);
  if (remote.kind != api::kPods) return status;
  // A pod that is being stopped fails, and that is not the end of its work.
  if (remote.metadata.deletionTimestamp ||
      jobs::holdingCondition(status, jobs::gated::kTerminationTarget) != nullptr) {
    return local;
  }
  fitForPod(status, local);
  return status;
}

Json stoppedStatus(const api::Resource& kind, const Json& local) {
  if (!local.is_object()) return local;
  if (kind == api::kJobs) {
    Json status = local;
    for (const char* field : {"active", "ready", "terminating", "uncountedTerminatedPods"}) {
      status.get_object().erase(field);
    }
    return status;
  }
  Json status = JsonObject();
  if (kind != api::kPods) return status;
  ensure(status, "phase") = "Pending";
  for (const char* own : {"qosClass", "observedGeneration"}) keepMember(status, local, own);
  if (jobs::holdingCondition(local, "PodScheduled") == nullptr) {
    keepMember(status, local, "conditions");
  }
  return status;
}

Json forwardedFields(const api::Resource& kind, const Json& object) {
  Json fields = JsonObject();
  const std::string_view priority =
      asText(at(object, "metadata", "labels", api::labels::kPriorityClass));
  if (!priority.empty()) {
    ensure(fields, "metadata", "labels", api::labels::kPriorityClass) = priority;
  }
  if (kind.kind == "RayService") {
    ensure(fields, "spec", "serveConfigV2") = asText(at(object, "spec", "serveConfigV2"));
  } else if (kind == jobs::gated::kLeaderWorkerSet.resource) {
    ensure(fields, "spec", "replicas") = asInteger(at(object, "spec", "replicas")).value_or(1);
  }
  return fields;
}

Json priorityPatch(const api::Workload& workload, const api::Workload& copy) {
  const api::WorkloadSpec& spec = workload.spec;
  const bool sameClass = spec.priorityClassRef == copy.spec.priorityClassRef;
  if (sameClass && spec.priority.value_or(0) == copy.spec.priority.value_or(0)) return {};
  // Once it holds quota, the worker takes its class from the job's label.
  if (!sameClass && copy.status.admission) return {};
  return jobs::priorityPatch({spec.priorityClassRef, spec.priority.value_or(0)});
}

}  // namespace muster::multikueue
