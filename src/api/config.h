#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/audit.h"
#include "api/job_kinds.h"
#include "api/metrics_settings.h"
#include "api/multikueue.h"
#include "api/scaling.h"
#include "base/quantity.h"
#include "base/result.h"
#include "base/selector.h"
#include "base/time.h"

namespace muster::api {

inline constexpr const char* kDefaultNamespace = "kueue-system";

enum class RequeuingTimestamp { Eviction, Creation };

struct RequeuingStrategy {
  RequeuingTimestamp timestamp = RequeuingTimestamp::Eviction;
  std::optional<std::int32_t> backoffLimitCount;
  std::int32_t backoffBaseSeconds = 60;
  std::int32_t backoffMaxSeconds = 3600;
};

struct WaitForPodsReady {
  Duration timeout = std::chrono::minutes(30);
  // Absent when recovery may take for ever.
  std::optional<Duration> recoveryTimeout = std::chrono::minutes(30);
  bool blockAdmission = false;
  RequeuingStrategy requeuingStrategy;
};

enum class PreemptionStrategy { LessThanOrEqualToFinalShare, LessThanInitialShare };

struct FairSharingConfig {
  std::vector<PreemptionStrategy> preemptionStrategies;
};

struct AdmissionFairSharingConfig {
  Duration usageHalfLifeTime{0};
  Duration usageSamplingInterval = std::chrono::minutes(5);
  // A resource that is not listed weighs 1.
  std::map<std::string, double, std::less<>> resourceWeights;
};

enum class QuotaCheckStrategy { BlockUndeclared, IgnoreUndeclared };
enum class TransformationStrategy { Retain, Replace };

struct ResourceTransformation {
  std::string input;
  TransformationStrategy strategy = TransformationStrategy::Retain;
  std::string multiplyBy;
  ResourceList outputs;
};

struct ResourcesConfig {
  QuotaCheckStrategy quotaCheckStrategy = QuotaCheckStrategy::BlockUndeclared;
  std::vector<std::string> excludeResourcePrefixes;
  std::vector<ResourceTransformation> transformations;
  std::vector<DeviceClassMapping> deviceClassMappings;
};

// Absent means never.
struct WorkloadRetention {
  std::optional<Duration> afterFinished;
  std::optional<Duration> afterDeactivatedByKueue;
};

struct ObjectRetentionPolicies {
  WorkloadRetention workloads;
};

struct Integrations {
  std::vector<std::string> frameworks = {"batch/job"};
  std::vector<std::string> labelKeysToCopy;
  // Each as Kind.version.group. Their own controllers make their Workloads.
  std::vector<std::string> externalFrameworks;
};

// Without a positive `qps` there is no limit.
struct ClientConnection {
  double qps = 300;
  std::int32_t burst = 500;
};

struct WebhookConfig {
  std::int32_t port = 9443;
  // Empty means every address.
  std::string host;
  // Holds tls.crt and tls.key when internalCertManagement is off.
  std::string certDir = "/tmp/k8s-webhook-server/serving-certs";
};

struct LeaderElection {
  bool leaderElect = true;
  std::string resourceName = "c1f6bfd2.kueue.x-k8s.io";
  std::string resourceNamespace = kDefaultNamespace;
  Duration leaseDuration = std::chrono::seconds(15);
  Duration renewDeadline = std::chrono::seconds(10);
  Duration retryPeriod = std::chrono::seconds(2);
};

struct InternalCertManagement {
  bool enable = true;
  std::string webhookServiceName = "kueue-webhook-service";
  std::string webhookSecretName = "kueue-webhook-server-cert";
};

struct LocalQueueMetrics {
  bool enable = true;
  LabelSelector localQueueSelector;
};

struct MetricsConfig {
  bool enableClusterQueueResources = false;
  LocalQueueMetrics localQueueMetrics;
};

// The document muster.dev/v1alpha1 Settings.
struct Settings {
  PrometheusSettings prometheus;
  MetricsApiSettings metricsApi;
  GpuHealthSettings gpuHealth;
  AutoscalerSettings autoscaler;
  std::vector<JobKindSetting> jobKinds;
  AuditSettings audit;
  UsageSettings usage;
};

// Kueue's Configuration of either version, under its v1beta2 names and with defaults resolved. A
// gate that switches off a whole section has already done so.
struct Config {
  std::string ns = kDefaultNamespace;
  bool manageJobsWithoutQueueName = false;
  LabelSelector managedJobsNamespaceSelector;
  Integrations integrations;
  // These four are absent when off.
  std::optional<WaitForPodsReady> waitForPodsReady;
  std::optional<FairSharingConfig> fairSharing;
  std::optional<AdmissionFairSharingConfig> admissionFairSharing;
  std::optional<ClientConnection> clientConnection;
  ResourcesConfig resources;
  ObjectRetentionPolicies objectRetentionPolicies;
  WebhookConfig webhook;
  LeaderElection leaderElection;
  InternalCertManagement internalCertManagement;
  MetricsConfig metrics;
  MultiKueueOptions multiKueue;
  // As the file sets them. Ask `gate`.
  std::map<std::string, bool, std::less<>> featureGates;
  Settings settings;
  // One sentence for each field or gate that the file sets and muster does not act on.
  std::vector<std::string> unsupported;

  // False for a gate that muster does not implement, whatever the file says.
  bool gate(std::string_view name) const;
};

// What an empty file gives. An empty `ownNamespace` means kueue-system.
Config defaultConfig(std::string_view ownNamespace = {});
// An error names the file, the line and the field.
Result<Config> loadConfig(std::string_view text, std::string_view fileName,
                          std::string_view ownNamespace);

}  // namespace muster::api
