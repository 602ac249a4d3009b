#include "sandbox/machines/kinds.h"

namespace muster::sandbox::machines {
namespace {

const api::Resource kTemplates{"infrastructure.cluster.x-k8s.io", "v1beta2",
                               "SandboxMachineTemplate", "sandboxmachinetemplates", true};

Json column(const char* name, const char* type, const char* path) {
  return JsonObject{{"name", name}, {"type", type}, {"jsonPath", path}};
}

Json openVersion(JsonArray columns) {
  Json version = JsonObject{{"served", true}};
  ensure(version, "schema", "openAPIV3Schema") =
      JsonObject{{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  ensure(version, "subresources", "status").emplace_object();
  columns.push_back(column("Age", "date", ".metadata.creationTimestamp"));
  ensure(version, "additionalPrinterColumns") = std::move(columns);
  return version;
}

Json scalableVersion() {
  Json version = openVersion({column("Desired", "integer", ".spec.replicas"),
                              column("Current", "integer", ".status.replicas"),
                              column("Ready", "integer", ".status.readyReplicas")});
  Json& spec = ensure(version, "schema", "openAPIV3Schema", "properties", "spec");
  spec = JsonObject{{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  ensure(spec, "properties", "replicas") =
      JsonObject{{"type", "integer"}, {"minimum", 0}, {"maximum", 5000}, {"default", 1}};
  ensure(version, "subresources", "scale") = JsonObject{{"specReplicasPath", ".spec.replicas"},
                                                        {"statusReplicasPath", ".status.replicas"}};
  return version;
}

Json definitionOf(const api::Resource& resource, const Json& version) {
  Json crd = JsonObject{{"apiVersion", api::kCustomResourceDefinitions.apiVersion()},
                        {"kind", api::kCustomResourceDefinitions.kind}};
  ensure(crd, "metadata", "name") = resource.plural + "." + resource.group;
  Json& spec = ensure(crd, "spec") = JsonObject{{"group", resource.group}, {"scope", "Namespaced"}};
  ensure(spec, "names") = JsonObject{{"kind", resource.kind}, {"plural", resource.plural}};
  JsonArray& versions = ensure(spec, "versions").emplace_array();
  for (const char* name : {"v1beta1", "v1beta2"}) {
    if (name > resource.version) continue;
    Json& served = versions.emplace_back(version);
    ensure(served, "name") = name;
    ensure(served, "storage") = name == resource.version;
  }
  return crd;
}

}  // namespace

std::vector<Json> definitions() {
  const Json scalable = scalableVersion();
  const Json machine = openVersion({column("Phase", "string", ".status.phase"),
                                    column("Node", "string", ".status.nodeRef.name")});
  return {definitionOf(kOpenShift.sets, scalable),  definitionOf(kOpenShift.machines, machine),
          definitionOf(kClusterApi.sets, scalable), definitionOf(kClusterApi.machines, machine),
          definitionOf(kDeployments, scalable),     definitionOf(kTemplates, openVersion({}))};
}

}  // namespace muster::sandbox::machines
