#pragma once

#include "api/config.h"
#include "api/resource.h"

// The kinds whose pods are held by a scheduling gate, and the names that those pods carry.
namespace muster::jobs::gated {

inline constexpr const char* kAdmissionGate = "kueue.x-k8s.io/admission";
inline constexpr const char* kElasticGate = "kueue.x-k8s.io/elastic-job";
// Kueue adds this one to every pod that it holds.
inline constexpr const char* kTopologyGate = "kueue.x-k8s.io/topology";
// A label with the value "true", and a finalizer.
inline constexpr const char* kManaged = "kueue.x-k8s.io/managed";
inline constexpr const char* kManagedPods = "kueue.x-k8s.io/managed=true";
// A label or an annotation.
inline constexpr const char* kGroupName = "kueue.x-k8s.io/pod-group-name";

// Annotations of a pod.
inline constexpr const char* kGroupTotal = "kueue.x-k8s.io/pod-group-total-count";
inline constexpr const char* kFastAdmission = "kueue.x-k8s.io/pod-group-fast-admission";
inline constexpr const char* kServing = "kueue.x-k8s.io/pod-group-serving";
inline constexpr const char* kRetriable = "kueue.x-k8s.io/retriable-in-group";
inline constexpr const char* kRoleHash = "kueue.x-k8s.io/role-hash";
inline constexpr const char* kSuspendingParent = "kueue.x-k8s.io/pod-suspending-parent";
// It claims a place under a parent, and the StatefulSet controller did not make it.
inline constexpr const char* kHandMade = "muster.dev/hand-made";
inline constexpr const char* kTerminationTarget = "TerminationTarget";

// Annotations of a Workload.
inline constexpr const char* kIsGroupWorkload = "kueue.x-k8s.io/is-group-workload";
inline constexpr const char* kOwnerKind = "kueue.x-k8s.io/job-owner-gvk";
inline constexpr const char* kOwnerName = "kueue.x-k8s.io/job-owner-name";
inline constexpr const char* kGroupIndex = "kueue.x-k8s.io/component-workload-index";

// Labels that the parents' own controllers set.
inline constexpr const char* kStatefulPodName = "statefulset.kubernetes.io/pod-name";
inline constexpr const char* kLeaderSetName = "leaderworkerset.sigs.k8s.io/name";
inline constexpr const char* kLeaderSetGroup = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr const char* kLeaderSetWorker = "leaderworkerset.sigs.k8s.io/worker-index";

struct Kind {
  // Its name in `integrations.frameworks`, and the value of kSuspendingParent.
  const char* framework;
  api::Resource resource;

  bool isEnabled(const api::Config& config) const;
};

inline const Kind kPod{"pod", {"", "v1", "Pod", "pods", true}};
inline const Kind kDeployment{"deployment", {"apps", "v1", "Deployment", "deployments", true}};
inline const Kind kStatefulSet{"statefulset", {"apps", "v1", "StatefulSet", "statefulsets", true}};
inline const Kind kLeaderWorkerSet{
    "leaderworkerset.x-k8s.io/leaderworkerset",
    {"leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet", "leaderworkersets", true}};

// Whether a kind is enabled whose pods muster admits, and may have to delete.
bool queuesPods(const api::Config& config);
// Whether that is so, or elastic jobs are on.
bool gatesPods(const api::Config& config);

}  // namespace muster::jobs::gated
