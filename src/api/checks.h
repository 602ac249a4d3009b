#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"

// Admission checks, and the kinds that serve as their parameters.
namespace muster::api {

struct CheckParameters {
  std::string apiGroup;
  std::string kind;
  std::string name;

  bool operator==(const CheckParameters&) const = default;
};

struct AdmissionCheckSpec {
  std::string controllerName;
  std::optional<CheckParameters> parameters;

  bool operator==(const AdmissionCheckSpec&) const = default;
};

struct AdmissionCheckStatus {
  Conditions conditions;

  bool operator==(const AdmissionCheckStatus&) const = default;
};

struct AdmissionCheck {
  ObjectMeta metadata;
  AdmissionCheckSpec spec;
  AdmissionCheckStatus status;
  std::string problem;
};

struct RetryStrategy {
  std::int32_t backoffLimitCount = 3;
  std::int32_t backoffBaseSeconds = 60;
  std::int32_t backoffMaxSeconds = 1800;

  bool operator==(const RetryStrategy&) const = default;
};

struct NodeSelectorUpdate {
  std::string key;
  std::string valueFromProvisioningClassDetail;

  bool operator==(const NodeSelectorUpdate&) const = default;
};

struct ProvisioningPodSetUpdates {
  std::vector<NodeSelectorUpdate> nodeSelector;

  bool operator==(const ProvisioningPodSetUpdates&) const = default;
};

enum class PodSetMergePolicy { IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements };

struct ProvisioningRequestConfigSpec {
  std::string provisioningClassName;
  StringMap parameters;
  std::vector<std::string> managedResources;
  RetryStrategy retryStrategy;
  ProvisioningPodSetUpdates podSetUpdates;
  std::optional<PodSetMergePolicy> podSetMergePolicy;

  bool operator==(const ProvisioningRequestConfigSpec&) const = default;
};

struct ProvisioningRequestConfig {
  ObjectMeta metadata;
  ProvisioningRequestConfigSpec spec;
  std::string problem;
};

enum class LocationType { Secret, Path };

struct KubeConfigLocation {
  std::string location;
  LocationType locationType = LocationType::Secret;

  bool operator==(const KubeConfigLocation&) const = default;
};

struct ClusterProfileRef {
  std::string name;

  bool operator==(const ClusterProfileRef&) const = default;
};

struct ClusterSource {
  std::optional<KubeConfigLocation> kubeConfig;
  std::optional<ClusterProfileRef> clusterProfileRef;

  bool operator==(const ClusterSource&) const = default;
};

struct MultiKueueClusterSpec {
  ClusterSource clusterSource;

  bool operator==(const MultiKueueClusterSpec&) const = default;
};

struct MultiKueueClusterStatus {
  Conditions conditions;

  bool operator==(const MultiKueueClusterStatus&) const = default;
};

struct MultiKueueCluster {
  ObjectMeta metadata;
  MultiKueueClusterSpec spec;
  MultiKueueClusterStatus status;
  std::string problem;
};

enum class QuotaManagement { Manual, Automated };

struct MultiKueueConfigSpec {
  std::vector<std::string> clusters;
  std::optional<QuotaManagement> quotaManagement;

  bool operator==(const MultiKueueConfigSpec&) const = default;
};

struct MultiKueueConfig {
  ObjectMeta metadata;
  MultiKueueConfigSpec spec;
  std::string problem;
};

}  // namespace muster::api
