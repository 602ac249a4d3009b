#pragma once

#include <string>

namespace muster::api {

// A kind in one version, and where the API server serves it.
struct Resource {
  std::string group;
  std::string version;
  std::string kind;
  std::string plural;
  bool namespaced = false;

  std::string apiVersion() const { return group.empty() ? version : group + "/" + version; }
  bool operator==(const Resource&) const = default;
};

inline Resource kueueResource(const char* kind, const char* plural, bool namespaced = false) {
  return {"kueue.x-k8s.io", "v1beta2", kind, plural, namespaced};
}

inline const Resource kAdmissionChecks = kueueResource("AdmissionCheck", "admissionchecks");
inline const Resource kClusterQueues = kueueResource("ClusterQueue", "clusterqueues");
inline const Resource kCohorts = kueueResource("Cohort", "cohorts");
inline const Resource kLocalQueues = kueueResource("LocalQueue", "localqueues", true);
inline const Resource kMultiKueueClusters =
    kueueResource("MultiKueueCluster", "multikueueclusters");
inline const Resource kMultiKueueConfigs = kueueResource("MultiKueueConfig", "multikueueconfigs");
inline const Resource kProvisioningRequestConfigs =
    kueueResource("ProvisioningRequestConfig", "provisioningrequestconfigs");
inline const Resource kResourceFlavors = kueueResource("ResourceFlavor", "resourceflavors");
inline const Resource kTopologies = kueueResource("Topology", "topologies");
inline const Resource kWorkloadPriorityClasses =
    kueueResource("WorkloadPriorityClass", "workloadpriorityclasses");
inline const Resource kWorkloads = kueueResource("Workload", "workloads", true);

inline const Resource kConfigMaps{"", "v1", "ConfigMap", "configmaps", true};
inline const Resource kEvents{"", "v1", "Event", "events", true};
inline const Resource kLimitRanges{"", "v1", "LimitRange", "limitranges", true};
inline const Resource kNamespaces{"", "v1", "Namespace", "namespaces"};
inline const Resource kNodes{"", "v1", "Node", "nodes"};
inline const Resource kPods{"", "v1", "Pod", "pods", true};
inline const Resource kSecrets{"", "v1", "Secret", "secrets", true};
inline const Resource kCustomResourceDefinitions{
    "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"};
inline const Resource kJobs{"batch", "v1", "Job", "jobs", true};
inline const Resource kLeases{"coordination.k8s.io", "v1", "Lease", "leases", true};
inline const Resource kPriorityClasses{"scheduling.k8s.io", "v1", "PriorityClass",
                                       "priorityclasses"};
inline const Resource kRuntimeClasses{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses"};

}  // namespace muster::api
