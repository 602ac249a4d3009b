#pragma once

#include "api/checks.h"
#include "api/config.h"
#include "api/core.h"
#include "api/flavors.h"
#include "api/machines.h"
#include "api/priority.h"
#include "api/provisioning.h"
#include "api/queues.h"
#include "api/schema/field.h"
#include "api/workload.h"

// The tables that more than one file uses. Only api/ includes this.
namespace muster::api::schema {

inline constexpr Rule kNoClusterProfiles =
    unsupported("muster reaches a worker only by a kubeconfig");

extern const Object<Condition> kCondition;
extern const Object<Requirement> kRequirement;
extern const Object<LabelSelector> kLabelSelector;
extern const Object<Taint> kTaint;
extern const Object<Toleration> kToleration;
extern const Object<NodeSelectorTerm> kNodeSelectorTerm;
extern const Leaf<PodTemplate> kPodTemplate;
extern const Object<TopologyRequest> kTopologyRequest;
extern const Object<TopologyAssignment> kTopologyAssignment;

extern const Object<Admission> kAdmission;
extern const Object<WorkloadSpec> kWorkloadSpec;
extern const Object<WorkloadStatus> kWorkloadStatus;
extern const Object<ClusterQueueStatus> kClusterQueueStatus;
extern const Object<CohortStatus> kCohortStatus;
extern const Object<LocalQueueStatus> kLocalQueueStatus;
extern const Object<AdmissionCheckStatus> kAdmissionCheckStatus;
extern const Object<MultiKueueClusterStatus> kMultiKueueClusterStatus;

extern const Object<AdmissionCheck> kAdmissionCheck;
extern const Object<ClusterQueue> kClusterQueue;
extern const Object<Cohort> kCohort;
extern const Object<LocalQueue> kLocalQueue;
extern const Object<MultiKueueCluster> kMultiKueueCluster;
extern const Object<MultiKueueConfig> kMultiKueueConfig;
extern const Object<ProvisioningRequestConfig> kProvisioningRequestConfig;
extern const Object<ResourceFlavor> kResourceFlavor;
extern const Object<Topology> kTopology;
extern const Object<Workload> kWorkload;
extern const Object<WorkloadPriorityClass> kWorkloadPriorityClass;

extern const Object<ProvisioningRequest> kProvisioningRequest;

extern const Object<LimitRange> kLimitRange;
extern const Object<PriorityClass> kPriorityClass;
extern const Object<RuntimeClass> kRuntimeClass;

extern const Object<ScalingPolicy> kScalingPolicy;
extern const Object<MachineAutoscalerSpec> kMachineAutoscalerSpec;
extern const Object<AutoscalerSettings> kAutoscaler;
extern const Object<AuditSettings> kAudit;
extern const Object<UsageSettings> kUsageSettings;

extern const Object<PrometheusSettings> kPrometheus;
extern const Object<MetricsApiSettings> kMetricsApi;
extern const Object<GpuHealthSettings> kGpuHealth;

extern const Object<Config> kConfiguration;
extern const Object<Settings> kSettings;

template <auto Pointer>
constexpr Field conditionsField(const char* description) {
  return field<Pointer>("conditions", kCondition, description, {keyedBy("type"), v2(maxItems(16))});
}

// Reads a part of an object, if it is there. Names its first fault in `problem`, if that is empty.
template <class T>
void readPart(const Object<T>& type, const Json& json, std::string_view name, T& value,
              std::string& problem) {
  if (json.is_null()) return;
  Reading reading;
  type.read(json, &value, {.name = name}, reading);
  if (problem.empty() && !reading.errors.empty()) problem = reading.errors.front().text();
}

// Generated from an API server's own schema, without descriptions.
Json podTemplateOpenApi();

}  // namespace muster::api::schema
