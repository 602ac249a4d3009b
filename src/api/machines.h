#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/field_error.h"
#include "api/meta.h"
#include "api/pod_template.h"
#include "api/resource.h"
#include "api/scaling.h"

// OpenShift's Machine API and Cluster API, read into one form, and OpenShift's autoscaler kinds.
// No reader fails: each names what it cannot read in `problem`.
namespace muster::api {

inline constexpr const char* kOpenShiftMachines = "machine.openshift.io";
inline constexpr const char* kClusterApi = "cluster.x-k8s.io";

inline const Resource kClusterAutoscalers{"autoscaling.openshift.io", "v1", "ClusterAutoscaler",
                                          "clusterautoscalers"};
inline const Resource kMachineAutoscalers{"autoscaling.openshift.io", "v1beta1",
                                          "MachineAutoscaler", "machineautoscalers", true};

// Machine, MachineSet or MachineDeployment in each version that muster reads, the newest first.
std::vector<Resource> machineResources(std::string_view apiGroup, std::string_view kind);

// The template from which Cluster API makes a group's hardware.
struct InfrastructureRef {
  // Without a version in v1beta2.
  Resource resource;
  Key key;

  bool operator==(const InfrastructureRef&) const = default;
};

// What a group's annotations say in place of the cluster's policy.
struct GroupOptions {
  std::optional<Duration> unneededTime;
  std::optional<Duration> unreadyTime;
  std::optional<Duration> maxNodeProvisionTime;
  std::optional<double> utilizationThreshold;
  std::optional<double> gpuUtilizationThreshold;
};

// A MachineSet or a MachineDeployment.
struct MachineGroup {
  ObjectMeta metadata;
  std::string apiGroup;
  std::string kind;
  std::string clusterName;
  std::int32_t replicas = 0;
  // From the annotations. A maximum of 0 leaves the group alone.
  std::int32_t minSize = 0;
  std::int32_t maxSize = 0;
  // Paused, or in the hands of another API.
  bool excluded = false;
  // By its own status. Several MachineSets with machines show a rollout too.
  bool rollingOut = false;
  // What the group declares of its nodes.
  ResourceList capacity;
  StringMap nodeLabels;
  std::vector<Taint> nodeTaints;
  std::optional<InfrastructureRef> infrastructure;
  GroupOptions options;
  std::string problem;
};

struct Machine {
  ObjectMeta metadata;
  std::string apiGroup;
  std::string providerId;
  // Empty until its node has registered.
  std::string nodeName;
  // Set once it has failed for good.
  std::optional<std::string> failure;
};

struct ClusterAutoscaler {
  ObjectMeta metadata;
  // As JSON, since it is laid over other values.
  std::string spec;
};

struct ScaleTargetRef {
  std::string apiVersion;
  std::string kind;
  std::string name;
};

struct MachineAutoscalerSpec {
  std::int32_t minReplicas = 0;
  std::int32_t maxReplicas = 0;
  ScaleTargetRef scaleTargetRef;
};

struct MachineAutoscaler {
  ObjectMeta metadata;
  MachineAutoscalerSpec spec;
  std::string problem;
};

// The ConfigMap of the Priority expander.
struct GroupPriorities {
  static constexpr const char* kName = "cluster-autoscaler-priority-expander";

  ObjectMeta metadata;
  // The highest priority with a pattern that occurs in the name.
  std::function<std::optional<std::int32_t>(const std::string&)> of;
  std::string problem;
};

MachineGroup readMachineGroup(const Json& object);
Machine readMachine(const Json& object);
// The `status.capacity` of an infrastructure template.
ResourceList readTemplateCapacity(const Json& object);
ClusterAutoscaler readClusterAutoscaler(const Json& object);
MachineAutoscaler readMachineAutoscaler(const Json& object);
GroupPriorities readGroupPriorities(const Json& configMap);

// Lays the fields that the object sets over `policy`. Returns those that are unreadable,
// contradictory or unsupported.
FieldErrors overlay(ScalingPolicy& policy, const ClusterAutoscaler& autoscaler);

// Its namespace is empty if any will do.
Key otherAutoscalerLease(const AutoscalerSettings& settings);

// The annotations that make a Machine the first to go when its group shrinks.
std::vector<std::string> deleteMarks(std::string_view apiGroup);

}  // namespace muster::api
