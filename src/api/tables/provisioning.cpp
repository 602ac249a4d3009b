#include "api/provisioning.h"

#include "api/tables/tables.h"

namespace muster::api::schema {
namespace {

constexpr Field kPodTemplateRefFields[] = {
    field<&PodTemplateRef::name>("name", "A PodTemplate in the request's namespace.",
                                 {maxLength(253), kSubdomain}),
};
constexpr Object<PodTemplateRef> kPodTemplateRef{kPodTemplateRefFields};

constexpr Field kRequestedPodSetFields[] = {
    field<&RequestedPodSet::podTemplateRef>("podTemplateRef", kPodTemplateRef,
                                            "What each pod looks like.", {kRequired}),
    field<&RequestedPodSet::count>("count", "How many such pods.", {kRequired, minimum(1)}),
};
constexpr Object<RequestedPodSet> kRequestedPodSet{kRequestedPodSetFields};

constexpr Field kNodeRequestSpecFields[] = {
    field<&ProvisioningRequestSpec::podSets>("podSets", kRequestedPodSet,
                                             "The pods that need room at the same time.",
                                             {kRequired, minItems(1), maxItems(32)}),
    field<&ProvisioningRequestSpec::provisioningClassName>(
        "provisioningClassName", "Picks the autoscaler, and how it gets the nodes.",
        {kRequired, maxLength(253), kSubdomain}),
    field<&ProvisioningRequestSpec::parameters>("parameters", "Settings that the class defines.",
                                                {maxKeys(100), maxLength(255)}),
};
constexpr Object<ProvisioningRequestSpec> kNodeRequestSpec{kNodeRequestSpecFields};

constexpr Field kNodeRequestStatusFields[] = {
    field<&ProvisioningRequestStatus::conditions>(
        "conditions", kCondition,
        "Accepted, Provisioned, BookingExpired, Failed and CapacityRevoked.", {keyedBy("type")}),
    field<&ProvisioningRequestStatus::provisioningClassDetails>(
        "provisioningClassDetails", "What the autoscaler has to say about the nodes.",
        {maxKeys(64), maxLength(32768)}),
};
constexpr Object<ProvisioningRequestStatus> kNodeRequestStatus{kNodeRequestStatusFields};

constexpr Field kNodeRequestFields[] = {
    field<&ProvisioningRequest::spec>("spec", kNodeRequestSpec,
                                      "What is asked for. It cannot be changed.", {kRequired}),
    field<&ProvisioningRequest::status>("status", kNodeRequestStatus, "The autoscaler's answer."),
};

}  // namespace

constinit const Object<ProvisioningRequest> kProvisioningRequest{kNodeRequestFields};

}  // namespace muster::api::schema

namespace muster::api {

Json toJson(const ProvisioningRequestSpec& spec) {
  return schema::kNodeRequestSpec.write(&spec);
}
Json toJson(const ProvisioningRequestStatus& status) {
  return schema::kNodeRequestStatus.write(&status);
}

}  // namespace muster::api
