#pragma once

#include <fmt/core.h>

#include <string>

#include "api/machines.h"
#include "api/provisioning.h"

// Objects for tests of the autoscaler. A node has one GPU, and a pod needs one.
namespace muster::test {

inline const std::string kMachineNamespace = "machines";
inline const std::string kTeamNamespace = "team";
inline const api::Resource kMachineSets =
    api::machineResources(api::kOpenShiftMachines, "MachineSet").front();
inline const api::Resource kMachines =
    api::machineResources(api::kOpenShiftMachines, "Machine").front();

inline Json objectOf(const api::Resource& resource, const std::string& ns, std::string_view name) {
  Json object = JsonObject{{"apiVersion", resource.apiVersion()}, {"kind", resource.kind}};
  ensure(object, "metadata", "name") = name;
  if (resource.namespaced) ensure(object, "metadata", "namespace") = ns;
  return object;
}

inline void setController(Json& object, const Json& owner) {
  ensure(object, "metadata", "ownerReferences")
      .emplace_array()
      .emplace_back(JsonObject{{"apiVersion", at(owner, "apiVersion")},
                               {"kind", at(owner, "kind")},
                               {"name", at(owner, "metadata", "name")},
                               {"uid", at(owner, "metadata", "uid")},
                               {"controller", true}});
}

inline Json groupObject(std::string_view name, int replicas, int least, int most,
                        const api::Resource& resource = kMachineSets) {
  Json group = objectOf(resource, kMachineNamespace, name);
  const std::string bound = resource.group + "/cluster-api-autoscaler-node-group-";
  const std::string capacity = "capacity.cluster-autoscaler.kubernetes.io/";
  ensure(group, "metadata", "annotations") = JsonObject{{bound + "min-size", std::to_string(least)},
                                                        {bound + "max-size", std::to_string(most)},
                                                        {capacity + "cpu", "8"},
                                                        {capacity + "memory", "32Gi"},
                                                        {capacity + "gpu-count", "1"},
                                                        {capacity + "gpu-type", "nvidia.com/gpu"}};
  ensure(group, "spec", "replicas") = replicas;
  return group;
}

inline Json machineObject(const Json& set, int number, const api::Resource& resource = kMachines) {
  const std::string name = fmt::format("{}-{}", asText(at(set, "metadata", "name")), number);
  Json machine = objectOf(resource, kMachineNamespace, name);
  setController(machine, set);
  ensure(machine, "spec", "providerID") = "test:///" + name;
  return machine;
}

inline Json nodeStatus(bool withGpu) {
  JsonObject amounts{{"cpu", "8"}, {"memory", "32Gi"}, {"pods", "110"}};
  if (withGpu) amounts["nvidia.com/gpu"] = "1";
  Json status = JsonObject{{"capacity", amounts}, {"allocatable", amounts}};
  ensure(status, "conditions")
      .emplace_array()
      .emplace_back(JsonObject{{"type", "Ready"}, {"status", "True"}});
  return status;
}

// It has its Machine's name.
inline Json nodeObject(const std::string& name, bool withGpu = true) {
  Json node = objectOf(api::kNodes, "", name);
  ensure(node, "metadata", "labels", "kubernetes.io/hostname") = name;
  ensure(node, "spec", "providerID") = "test:///" + name;
  ensure(node, "status") = nodeStatus(withGpu);
  return node;
}

inline Json podSpecFor(const char* resource = "nvidia.com/gpu") {
  Json container = JsonObject{{"name", "main"}};
  ensure(container, "resources", "requests", resource) = "1";
  Json spec;
  ensure(spec, "containers").emplace_array().push_back(std::move(container));
  return spec;
}

// Every request names this template.
inline Json templateObject() {
  Json object = objectOf(api::kPodTemplates, kTeamNamespace, "worker");
  ensure(object, "template", "spec") = podSpecFor();
  return object;
}

inline Json requestObject(std::string_view name, int count,
                          const char* provisioningClass = api::provisioning::kGangClass) {
  Json request = objectOf(api::kProvisioningRequests, kTeamNamespace, name);
  ensure(request, "spec") =
      api::toJson(api::ProvisioningRequestSpec{{{{"worker"}, count}}, provisioningClass});
  return request;
}

inline Json podObject(std::string_view name, const char* resource = "nvidia.com/gpu") {
  Json pod = objectOf(api::kPods, kTeamNamespace, name);
  setController(pod, JsonObject{{"apiVersion", "apps/v1"},
                                {"kind", "ReplicaSet"},
                                {"metadata", JsonObject{{"name", "owner"}, {"uid", "owner"}}}});
  ensure(pod, "spec") = podSpecFor(resource);
  return pod;
}

// As the admission check would steer it.
inline Json consumerObject(const Json& request, int number) {
  const std::string_view name = asText(at(request, "metadata", "name"));
  Json pod = podObject(fmt::format("{}-{}", name, number));
  ensure(pod, "metadata", "annotations", api::provisioning::kConsumeAnnotation) = name;
  const std::string_view selector = asText(
      at(request, "status", "provisioningClassDetails", api::provisioning::nodeSelectorDetail(0)));
  const std::size_t sign = selector.find('=');
  if (selector.empty()) return pod;
  ensure(pod, "spec", "nodeSelector", selector.substr(0, sign)) = selector.substr(sign + 1);
  return pod;
}

inline void turnDown(Json& podStatus) {
  ensure(podStatus, "conditions")
      .emplace_array()
      .emplace_back(
          JsonObject{{"type", "PodScheduled"}, {"status", "False"}, {"reason", "Unschedulable"}});
}

}  // namespace muster::test
