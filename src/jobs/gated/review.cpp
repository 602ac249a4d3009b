#include "jobs/gated/review.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "base/field_path.h"
#include "base/names.h"
#include "jobs/gated/member.h"
#include "jobs/gated/parent.h"
#include "jobs/gated/template_cost.h"
#include "jobs/naming.h"
#include "jobs/reading.h"
#include "jobs/slices.h"
#include "jobs/topology.h"

namespace muster::jobs::gated {
namespace {

void refuse(Verdict& verdict, const char* map, std::string_view key, std::string_view reason) {
  verdict.refusals.push_back(fmt::format("metadata.{}[{}]: {}", map, key, reason));
}

void addOnce(Json& list, Json item) {
  JsonArray& all = list.is_array() ? list.get_array() : list.emplace_array();
  if (std::ranges::count(all, item) == 0) all.push_back(std::move(item));
}

void setOrErase(Json& owner, const char* map, const char* key, std::string_view value) {
  if (!value.empty()) {
    ensure(owner, "metadata", map, key) = value;
  } else if (at(owner, "metadata", map).is_object()) {
    ensure(owner, "metadata", map).get_object().erase(key);
  }
}

void addGate(Json& pod, const char* gate) {
  ensure(pod, "metadata", "labels", kManaged) = "true";
  addOnce(ensure(pod, "spec", "schedulingGates"), JsonObject{{"name", gate}});
}

// Whether the template that it came from was marked by an enabled kind.
bool hasQueuedParent(const api::ObjectMeta& pod, const api::Config& config) {
  if (const Kind* kind = groupOfPod(pod).parentKind()) return kind->isEnabled(config);
  return lookup(pod.annotations, kSuspendingParent) == kDeployment.framework &&
         kDeployment.isEnabled(config) && isQueued(pod, config);
}

void reviewGroup(const api::ObjectMeta& pod, Verdict& verdict) {
  const std::string_view group = groupNameOf(pod);
  if (group.empty()) {
    if (pod.annotations.contains(kGroupTotal)) {
      refuse(verdict, "labels", kGroupName, fmt::format("is required with {}", kGroupTotal));
    }
    return;
  }
  if (!isDnsSubdomain(group)) {
    refuse(verdict, "labels", kGroupName, fmt::format("\"{}\" cannot name a Workload", group));
  }
  if (parseCount(lookup(pod.annotations, kGroupTotal)).value_or(0) < 1) {
    refuse(verdict, "annotations", kGroupTotal, "must be the size of the group, from 1");
  }
  if (const auto role = lookup(pod.annotations, kRoleHash);
      !role.empty() && !isDnsLabel(lowerCase(role))) {
    refuse(verdict, "annotations", kRoleHash, "must be at most 63 letters, digits and '-'");
  }
}

void refuseUnsupported(const api::ObjectMeta& meta, Verdict& verdict) {
  if (const auto prebuilt = prebuiltWorkloadName(meta);
      !prebuilt.empty() && prebuilt != groupNameOf(meta)) {
    refuse(verdict, "labels", api::labels::kPrebuiltWorkload, "is unsupported on this kind");
  }
}

// An owner reference alone proves nothing, since whoever makes a pod can write one.
bool madeFromTemplate(const api::ObjectMeta& pod, std::string_view user) {
  return pod.controller() != nullptr && pod.controller()->kind == kStatefulSet.resource.kind &&
         (user == "system:serviceaccount:kube-system:statefulset-controller" ||
          user == "system:kube-controller-manager");
}

// KubeRay makes it from the head's template once the job has stopped, when no gate is lifted.
bool cleansUpAfterRay(const api::ObjectMeta& pod) {
  return lookup(pod.labels, "ray.io/node-type") == "redis-cleanup" &&
         lookup(pod.labels, api::labels::kPodSet) == "head" && pod.controller()->kind == "Job";
}

// Only these kinds make the pods of an elastic job, and the review of parts sees to it that a pod
// names no such controller falsely.
bool isOfAnElasticJob(const api::ObjectMeta& pod) {
  const api::OwnerReference* owner = pod.controller();
  return pod.annotations.contains(kSliceName) && lookup(pod.labels, kManaged) == "true" &&
         owner != nullptr &&
         ((owner->apiVersion == "batch/v1" && owner->kind == "Job") ||
          (owner->apiVersion == "ray.io/v1" && owner->kind == "RayCluster"));
}

void reviewNewPod(Json& pod, const ReviewContext& context, Verdict& verdict) {
  Job job{.metadata = api::readMetadata(pod)};
  api::ObjectMeta& meta = job.metadata;
  if (isOfAnElasticJob(meta)) {
    if (!cleansUpAfterRay(meta)) addGate(pod, kElasticGate);
    return;
  }
  if (context.covered || meta.annotations.contains("kubernetes.io/config.mirror")) return;
  const bool parented = hasQueuedParent(meta, context.config);
  if (!parented) {
    if (!kPod.isEnabled(context.config)) return;
    giveDefaultQueue(pod, context);
    meta = api::readMetadata(pod);
    if (!isQueued(meta, context.config)) return;
    addOnce(ensure(pod, "metadata", "finalizers"), kManaged);
    setOrErase(pod, "annotations", kSuspendingParent, "");
  }
  // A manifest copied from a running pod has these.
  for (const char* mark : {api::annotations::kWorkload, api::annotations::kStopping, kSliceName}) {
    setOrErase(pod, "annotations", mark, "");
  }
  if (!parented || groupOfPod(meta).parentKind() == nullptr) {
    api::PodSet& main = job.podSets.emplace_back();
    std::string problem;
    main.podTemplate = api::readPodTemplate(pod, problem);
    job.problem = problem;
    main.topologyRequest = topologyRequestOf(main.podTemplate);
    reviewNewJob(job, context.config, verdict);
    reviewGroup(meta, verdict);
    refuseUnsupported(meta, verdict);
  } else if (!madeFromTemplate(meta, context.user)) {
    setOrErase(pod, "annotations", kHandMade, "true");
  }
  if (!asText(at(pod, "spec", "nodeName")).empty()) {
    verdict.refusals.emplace_back(
        "spec.nodeName: cannot be set on a pod that goes through a queue");
  }
  if (!meta.annotations.contains(kRoleHash)) {
    setOrErase(pod, "annotations", kRoleHash, roleHashOf(pod));
  }
  addGate(pod, kAdmissionGate);
}

void reviewPodEdit(const Json& pod, const Json& oldPod, Verdict& verdict) {
  const Job job{.metadata = api::readMetadata(pod), .suspended = readMember(pod).gated};
  const Job old{.metadata = api::readMetadata(oldPod), .suspended = readMember(oldPod).gated};
  const api::ObjectMeta& now = job.metadata;
  const api::ObjectMeta& before = old.metadata;
  if (lookup(before.labels, kManaged) != "true") {
    const bool adopted = now.annotations.contains(kAdopted) &&
                         now.annotations.contains(kRoleHash) &&
                         groupOfPod(now).source == Source::Pod;
    if (lookup(now.labels, kManaged) == "true" && !adopted) {
      refuse(verdict, "labels", kManaged, "cannot be added to a pod that exists");
    }
    return;
  }
  if (old.suspended && !job.suspended) {
    verdict.refusals.emplace_back(
        "spec.schedulingGates: muster lifts its gate when the pod's queue admits it");
  }
  for (const char* name : {kManaged, kGroupName, kStatefulPodName, kLeaderSetName, kLeaderSetGroup,
                           kLeaderSetWorker, api::labels::kPodSet}) {
    if (lookup(now.labels, name) != lookup(before.labels, name)) {
      refuse(verdict, "labels", name, "cannot change on a queued pod");
    }
  }
  for (const char* name : {kGroupName, kGroupTotal, kRoleHash, kSuspendingParent, kSliceName,
                           kHandMade, kTemplateCost}) {
    if (lookup(now.annotations, name) != lookup(before.annotations, name)) {
      refuse(verdict, "annotations", name, "cannot change on a queued pod");
    }
  }
  if (before.labels.contains(api::labels::kQueueName) &&
      lookup(now.labels, api::labels::kQueueName).empty()) {
    refuse(verdict, "labels", api::labels::kQueueName, "cannot be removed from a queued pod");
  }
  reviewJobEdit(job, old, verdict);
}

void markTemplates(const Kind& kind, Json& object, const Roles& roles, bool queued) {
  const StringMap labels = queued ? api::readMetadata(object).labels : StringMap();
  for (const Role& role : roles.all) {
    if (!role.podTemplate.is_object()) continue;
    Json& podTemplate = *ensurePath(object, role.path);
    setOrErase(podTemplate, "annotations", kSuspendingParent, queued ? kind.framework : "");
    if (&kind != &kDeployment) continue;
    setOrErase(podTemplate, "labels", kManaged, queued ? "true" : "");
    for (const char* name : {api::labels::kQueueName, api::labels::kPriorityClass}) {
      // Pods may name their own priority class.
      if (!queued || labels.contains(name)) {
        setOrErase(podTemplate, "labels", name, lookup(labels, name));
      }
    }
  }
}

// An edit that leaves the cost alone must not cause a rollout, so it adds no missing mark.
void markCost(Json& statefulSet, const Json* old) {
  std::string ignored;
  const auto read = [&](const Json& set) {
    return api::readPodTemplate(at(set, "spec", "template"), ignored);
  };
  const api::PodTemplate now = read(statefulSet);
  if (!at(statefulSet, "spec", "template").is_object()) return;
  std::string cost = now.annotations.contains(kSuspendingParent) ? costOf(*now.shape) : "";
  if (old != nullptr) {
    const api::PodTemplate before = read(*old);
    if (before.annotations.contains(kSuspendingParent) &&
        !before.annotations.contains(kTemplateCost) && costOf(*before.shape) == cost) {
      cost.clear();
    }
  }
  setOrErase(ensure(statefulSet, "spec", "template"), "annotations", kTemplateCost, cost);
}

// Each pod of a Deployment has a Workload of its own, which is made from the pod alone.
void warnOfUnusedMarks(const api::ObjectMeta& deployment, Verdict& verdict) {
  const auto warn = [&](const char* map, const char* key) {
    verdict.warnings.push_back(fmt::format(
        "metadata.{}[{}] has no effect on a Deployment: set it on the pod template", map, key));
  };
  if (deployment.labels.contains(api::labels::kMaxExecTime)) {
    warn("labels", api::labels::kMaxExecTime);
  }
  if (deployment.annotations.contains(api::annotations::kAdmissionGatedBy)) {
    warn("annotations", api::annotations::kAdmissionGatedBy);
  }
}

void reviewResize(const Kind& kind, const Json& object, const Json& old, Verdict& verdict) {
  const auto counts = [&](const char* path) {
    return std::pair(int32Or(atPath(object, path), 1), int32Or(atPath(old, path), 1));
  };
  if (const auto [now, before] = counts("spec.replicas");
      &kind == &kStatefulSet && now != before && now > 0 && before > 0) {
    verdict.refusals.emplace_back(
        "spec.replicas: a queued StatefulSet can be scaled only to or from 0");
  }
  if (const auto [now, before] = counts("spec.leaderWorkerTemplate.size"); now != before) {
    verdict.refusals.emplace_back(
        "spec.leaderWorkerTemplate.size: cannot change while it is queued");
  }
}

}  // namespace

Verdict reviewPod(Json& pod, const Json* old, const ReviewContext& context) {
  Verdict verdict;
  if (old == nullptr) {
    reviewNewPod(pod, context, verdict);
  } else if (!context.ownWrite) {
    reviewPodEdit(pod, *old, verdict);
  }
  return verdict;
}

Verdict reviewParent(const Kind& kind, Json& object, const Json* old,
                     const ReviewContext& context) {
  Verdict verdict;
  // A LeaderWorkerSet runs its pods through StatefulSets.
  const std::string_view marked =
      asText(at(object, "spec", "template", "metadata", "annotations", kSuspendingParent));
  const bool ofALeaderSet = marked == kLeaderWorkerSet.framework && &kind == &kStatefulSet;
  if (ofALeaderSet) markCost(object, old);
  if (context.covered || ofALeaderSet) return verdict;
  if (old == nullptr) giveDefaultQueue(object, context);

  Roles roles = rolesOf(kind, object);
  Job job{.metadata = api::readMetadata(object), .podSets = roles.podSets()};
  const bool queued = isQueued(job.metadata, context.config);
  const Job before{
      .metadata = old != nullptr ? api::readMetadata(*old) : api::ObjectMeta(),
      .suspended = old == nullptr || int32Or(at(*old, "status", "readyReplicas"), 0) == 0};
  if (old != nullptr && isQueued(before.metadata, context.config)) {
    job.suspended = before.suspended;
    reviewJobEdit(job, before, verdict);
    reviewResize(kind, object, *old, verdict);
    if (!queued && context.namespaceHasDefaultQueue) {
      refuse(verdict, "labels", api::labels::kQueueName,
             "cannot be removed in a namespace with a default LocalQueue");
    }
  } else if (queued) {
    verdict.refusals = roles.faults;
    reviewNewJob(job, context.config, verdict);
    refuseUnsupported(job.metadata, verdict);
    if (&kind == &kDeployment) warnOfUnusedMarks(job.metadata, verdict);
  } else {
    return verdict;
  }
  markTemplates(kind, object, roles, queued);
  if (&kind == &kStatefulSet) markCost(object, old);
  return verdict;
}

}  // namespace muster::jobs::gated
