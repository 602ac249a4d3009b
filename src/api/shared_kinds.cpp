#include "api/shared_kinds.h"

#include "api/kinds.h"
#include "api/tables/tables.h"

namespace muster::api {
namespace {

// For a kind of which muster models only the spec.
Json rootAround(const schema::Type& spec, const char* description) {
  Json root = JsonObject{{"type", "object"}};
  ensure(root, "properties", "spec") = spec.openApi(schema::Version::V1beta2);
  ensure(root, "properties", "spec", "description") = description;
  ensure(root, "properties", "status") =
      JsonObject{{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  return root;
}

Json requestRoot() {
  Json root = schema::kProvisioningRequest.openApi(schema::Version::V1beta2);
  ensure(root, "properties", "spec", "x-kubernetes-validations")
      .emplace_array()
      .emplace_back(JsonObject{{"rule", "self == oldSelf"}, {"message", "cannot be changed"}});
  return root;
}

SharedKind share(const Kind& kind, Json root, bool forAutoscaler) {
  return {kind.resource, singleVersionDefinition(kind, std::move(root)), forAutoscaler};
}

}  // namespace

std::vector<SharedKind> sharedKinds() {
  constexpr Column kAge{"Age", ".metadata.creationTimestamp", "date"};
  const Kind request{
      .resource = kProvisioningRequests,
      .description = "Asks an autoscaler for room for a group of pods, all at once.",
      .shortNames = {"provreq", "provreqs"},
      .columns = {
          {"Accepted", ".status.conditions[?(@.type=='Accepted')].status"},
          {"Provisioned", ".status.conditions[?(@.type=='Provisioned')].status"},
          {"Failed", ".status.conditions[?(@.type=='Failed')].status"},
          kAge,
          {"Message", ".status.conditions[?(@.type=='Provisioned')].message", "string", true}}};
  const Kind cluster{.resource = kClusterAutoscalers,
                     .description =
                         "The rules for adding and removing the cluster's nodes. Only "
                         "the one named default counts.",
                     .shortNames = {"ca"}};
  const Kind machine{.resource = kMachineAutoscalers,
                     .description = "Lets the autoscaler resize one MachineSet.",
                     .shortNames = {"ma"},
                     .columns = {{"Ref Kind", ".spec.scaleTargetRef.kind"},
                                 {"Ref Name", ".spec.scaleTargetRef.name"},
                                 {"Min", ".spec.minReplicas", "integer"},
                                 {"Max", ".spec.maxReplicas", "integer"},
                                 kAge}};
  return {
      share(request, requestRoot(), false),
      share(cluster, rootAround(schema::kScalingPolicy, "Limits and timings."), true),
      share(machine, rootAround(schema::kMachineAutoscalerSpec, "The set and its bounds."), true)};
}

}  // namespace muster::api
