#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_template.h"
#include "api/topology.h"
#include "base/boxed.h"
#include "base/quantity.h"

// Members are named as in v1beta2. Their meanings are in tables/, as `kubectl explain` shows them.
namespace muster::api {

struct PodSet {
  Symbol name = "main";
  PodTemplate podTemplate;
  std::int32_t count = 1;
  std::optional<std::int32_t> minCount;
  Boxed<TopologyRequest> topologyRequest;

  bool operator==(const PodSet&) const = default;
};

struct PriorityClassRef {
  std::string group;
  std::string kind;
  std::string name;

  static PriorityClassRef forWorkloads(std::string name) {
    return {"kueue.x-k8s.io", "WorkloadPriorityClass", std::move(name)};
  }
  static PriorityClassRef forPods(std::string name) {
    return {"scheduling.k8s.io", "PriorityClass", std::move(name)};
  }
  bool isWorkloadPriorityClass() const { return kind == "WorkloadPriorityClass"; }
  bool operator==(const PriorityClassRef&) const = default;
};

struct PreemptionGate {
  std::string name;

  bool operator==(const PreemptionGate&) const = default;
};

struct WorkloadSpec {
  std::vector<PodSet> podSets;
  Symbol queueName;
  Boxed<PriorityClassRef> priorityClassRef;
  std::optional<std::int32_t> priority;
  bool active = true;
  std::optional<std::int32_t> maximumExecutionTimeSeconds;
  std::vector<PreemptionGate> preemptionGates;

  bool operator==(const WorkloadSpec&) const = default;
};

struct PodSetAssignment {
  std::string name = "main";
  // Flavor names by resource name.
  StringMap flavors;
  // For all `count` pods together.
  ResourceList resourceUsage;
  std::optional<std::int32_t> count;
  std::optional<TopologyAssignment> topologyAssignment;
  std::optional<DelayedTopologyRequest> delayedTopologyRequest;

  bool operator==(const PodSetAssignment&) const = default;
};

struct Admission {
  std::string clusterQueue;
  std::vector<PodSetAssignment> podSetAssignments;

  bool operator==(const Admission&) const = default;
};

struct PodSetUpdate {
  std::string name;
  StringMap labels;
  StringMap annotations;
  StringMap nodeSelector;
  std::vector<Toleration> tolerations;

  bool operator==(const PodSetUpdate&) const = default;
};

enum class CheckState { Pending, Ready, Retry, Rejected };

struct AdmissionCheckState {
  std::string name;
  CheckState state = CheckState::Pending;
  Time lastTransitionTime;
  std::string message;
  std::optional<std::int32_t> requeueAfterSeconds;
  std::optional<std::int32_t> retryCount;
  std::vector<PodSetUpdate> podSetUpdates;

  bool operator==(const AdmissionCheckState&) const = default;
};

struct ReclaimablePod {
  std::string name;
  std::int32_t count = 0;

  bool operator==(const ReclaimablePod&) const = default;
};

struct RequeueState {
  std::optional<std::int32_t> count;
  std::optional<Time> requeueAt;

  bool operator==(const RequeueState&) const = default;
};

struct PodSetRequest {
  Symbol name;
  ResourceList resources;

  bool operator==(const PodSetRequest&) const = default;
};

struct EvictionCount {
  std::string reason;
  std::string underlyingCause;
  std::int32_t count = 0;

  bool operator==(const EvictionCount&) const = default;
};

struct SchedulingStats {
  std::vector<EvictionCount> evictions;

  bool operator==(const SchedulingStats&) const = default;
};

struct UnhealthyNode {
  std::string name;

  bool operator==(const UnhealthyNode&) const = default;
};

enum class GatePosition { Closed, Open };

struct PreemptionGateState {
  std::string name;
  GatePosition position = GatePosition::Closed;
  Time lastTransitionTime;

  bool operator==(const PreemptionGateState&) const = default;
};

struct WorkloadStatus {
  Conditions conditions;
  Boxed<Admission> admission;
  Boxed<RequeueState> requeueState;
  std::vector<ReclaimablePod> reclaimablePods;
  std::vector<AdmissionCheckState> admissionChecks;
  std::vector<PodSetRequest> resourceRequests;
  std::optional<std::int32_t> accumulatedPastExecutionTimeSeconds;
  SchedulingStats schedulingStats;
  std::vector<std::string> nominatedClusterNames;
  Boxed<std::string> clusterName;
  std::vector<UnhealthyNode> unhealthyNodes;
  std::vector<PreemptionGateState> preemptionGates;

  bool operator==(const WorkloadStatus&) const = default;
};

struct Workload {
  ObjectMeta metadata;
  WorkloadSpec spec;
  WorkloadStatus status;
  // The first field that could not be read, and why. Empty if all were.
  Symbol problem;
};

}  // namespace muster::api
