#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/resource.h"

// The request for nodes through which an admission check and an autoscaler meet.
namespace muster::api {

inline const Resource kProvisioningRequests{"autoscaling.x-k8s.io", "v1", "ProvisioningRequest",
                                            "provisioningrequests", true};
// The pod template of such an object is its member `template`.
inline const Resource kPodTemplates{"", "v1", "PodTemplate", "podtemplates", true};

namespace provisioning {
// The controllerName of the AdmissionCheck that makes requests.
inline constexpr const char* kController = "kueue.x-k8s.io/provisioning-request";
// On the requests and templates that the check makes, with the value "true".
inline constexpr const char* kManagedLabel = "kueue.x-k8s.io/managed";

inline constexpr const char* kGangClass = "gang.muster.dev";
inline constexpr const char* kPlaceholderClass = "placeholder.muster.dev";
inline constexpr const char* kCheckCapacityClass = "check-capacity.autoscaling.x-k8s.io";
inline constexpr const char* kAtomicScaleUpClass =
    "best-effort-atomic-scale-up.autoscaling.x-k8s.io";

// Parameters. The first is a request's time limit.
inline constexpr const char* kValidUntilParameter = "ValidUntilSeconds";
// Makes a request of the gang class a follower: it books the nodes that another autoscaler brings
// for the request of this name, which is also the one that the pods consume.
inline constexpr const char* kFollowsParameter = "muster.dev/follows";
// Before a node label that a follower's pods will select, beside those of their templates.
inline constexpr std::string_view kSelectorParameterPrefix = "muster.dev/node-selector/";

// On a request: the Workload's pod sets behind each of its own, such as "head,workers-a+workers-b".
inline constexpr const char* kMembersMark = "muster.dev/pod-sets";

// On a placeholder pod: its request's UID, its index in spec.podSets, and its Workload's name.
inline constexpr const char* kPlaceholderLabel = "muster.dev/placeholder";
inline constexpr const char* kPlaceholderSetLabel = "muster.dev/placeholder-set";
inline constexpr const char* kPlaceholderForAnnotation = "muster.dev/placeholder-for";

// Condition types.
inline constexpr const char* kAccepted = "Accepted";
inline constexpr const char* kProvisioned = "Provisioned";
inline constexpr const char* kBookingExpired = "BookingExpired";
inline constexpr const char* kFailed = "Failed";
inline constexpr const char* kCapacityRevoked = "CapacityRevoked";

// On the pods that a request was made for.
inline constexpr const char* kConsumeAnnotation =
    "autoscaling.x-k8s.io/consume-provisioning-request";
inline constexpr const char* kOldConsumeAnnotation =
    "cluster-autoscaler.kubernetes.io/consume-provisioning-request";
inline constexpr const char* kClassAnnotation = "autoscaling.x-k8s.io/provisioning-class-name";

// The detail that steers the pods of spec.podSets[index]. Its value is "label=value".
inline std::string nodeSelectorDetail(std::size_t index) {
  return "muster.dev/node-selector-" + std::to_string(index);
}
}  // namespace provisioning

struct PodTemplateRef {
  std::string name;

  bool operator==(const PodTemplateRef&) const = default;
};

struct RequestedPodSet {
  PodTemplateRef podTemplateRef;
  std::int32_t count = 0;

  bool operator==(const RequestedPodSet&) const = default;
};

struct ProvisioningRequestSpec {
  std::vector<RequestedPodSet> podSets;
  std::string provisioningClassName;
  StringMap parameters;

  bool operator==(const ProvisioningRequestSpec&) const = default;
};

struct ProvisioningRequestStatus {
  Conditions conditions;
  StringMap provisioningClassDetails;

  bool operator==(const ProvisioningRequestStatus&) const = default;
};

// Read with api::read.
struct ProvisioningRequest {
  ObjectMeta metadata;
  ProvisioningRequestSpec spec;
  ProvisioningRequestStatus status;
  std::string problem;
};

// The index in spec.podSets that stands for one of the Workload's pod sets, if the request says.
std::optional<std::size_t> podSetIndexIn(const ProvisioningRequest& request,
                                         std::string_view podSet);

// Owner references with one entry, which makes the object the controller.
Json ownedBy(const Resource& resource, const ObjectMeta& owner);

// These leave out what is empty.
Json toJson(const ProvisioningRequestSpec& spec);
Json toJson(const ProvisioningRequestStatus& status);

}  // namespace muster::api
