#include "api/tables/tables.h"

// The configuration file. docs/configuration.md describes it.
namespace muster::api::schema {
namespace {

constexpr Rule kOnePort = unsupported("muster serves everything on the webhook port");

// Sections that muster ignores are still checked, so that a misspelling is found.
constexpr Field kHealthFields[] = {
    unkept("healthProbeBindAddress", kText, "", {kOnePort}),
    unkept("readinessEndpointName", kText, "", {unsupported("the path is always /readyz")}),
    unkept("livenessEndpointName", kText, "", {unsupported("the path is always /healthz")}),
};
constexpr Object<Unkept> kHealth{kHealthFields};

constexpr Field kControllerFields[] = {
    unkept("groupKindConcurrency", kNumberMap, "", {unsupported("one thread makes all decisions")}),
    unkept("cacheSyncTimeout", kInt64, "", {unsupported("muster waits until its caches fill")}),
};
constexpr Object<Unkept> kController{kControllerFields};

constexpr Field kTlsFields[] = {
    unkept("minVersion", kText),
    unkeptList("cipherSuites", kText),
    unkeptList("curvePreferences", kInt32),
};
constexpr Object<Unkept> kTls{kTlsFields};

constexpr Field kVisibilityServerFields[] = {unkept("bindAddress", kText),
                                             unkept("bindPort", kInt32)};
constexpr Object<Unkept> kVisibilityServer{kVisibilityServerFields};

constexpr Field kMaxCountFields[] = {unkept("maxCount", kInt32)};
constexpr Object<Unkept> kMaxCount{kMaxCountFields};
constexpr Field kQueueVisibilityFields[] = {unkept("clusterQueues", kMaxCount),
                                            unkept("updateIntervalSeconds", kInt32)};
constexpr Object<Unkept> kQueueVisibility{kQueueVisibilityFields};

constexpr Leaf<Unkept> kAnything{[](const Json&, Unkept&, const Path&, Reading&) { return true; }};

constexpr Field kProviderFields[] = {unkept("name", kText), unkept("execConfig", kAnything)};
constexpr Object<Unkept> kProvider{kProviderFields};
constexpr Object<Unkept> kNamed{std::span(kProviderFields).first(1)};
constexpr Field kProvidersFields[] = {unkeptList("accessProviders", kProvider),
                                      unkeptList("credentialsProviders", kProvider)};
constexpr Object<Unkept> kProviders{kProvidersFields};
constexpr Field kDispatcherFields[] = {field<&IncrementalDispatcher::stepSize>("stepSize")};
constexpr Object<IncrementalDispatcher> kDispatcher{kDispatcherFields};

constexpr Field kMultiKueueFields[] = {
    field<&MultiKueueOptions::gcInterval>("gcInterval"),
    field<&MultiKueueOptions::origin>("origin"),
    field<&MultiKueueOptions::workerLostTimeout>("workerLostTimeout"),
    field<&MultiKueueOptions::dispatcherName>("dispatcherName"),
    unkeptList("externalFrameworks", kNamed, "",
               {unsupported("describe such a kind under jobKinds in the Settings")}),
    unkept("clusterProfile", kProviders, "", {kOnlyV2, kNoClusterProfiles}),
    field<&MultiKueueOptions::incrementalDispatcherConfig>("incrementalDispatcherConfig",
                                                           kDispatcher, "", {kOnlyV2}),
};
constexpr Object<MultiKueueOptions> kMultiKueue{kMultiKueueFields};

constexpr Field kDeviceAmountFields[] = {unkept("name", kText), unkept("driver", kText),
                                         unkept("deviceSelector", kAnything)};
constexpr Object<Unkept> kDeviceAmount{kDeviceAmountFields};
constexpr Field kCelFields[] = {field<&CelSelector::expression>("expression")};
constexpr Object<CelSelector> kCel{kCelFields};
constexpr Field kDeviceSelectorFields[] = {field<&DeviceSelector::cel>("cel", kCel)};
constexpr Object<DeviceSelector> kDeviceSelector{kDeviceSelectorFields};
constexpr Field kCounterSourceFields[] = {
    field<&CounterSource::name>("name", "", {kRequired}),
    field<&CounterSource::driver>("driver", "", {kRequired}),
    field<&CounterSource::deviceSelector>("deviceSelector", kDeviceSelector),
};
constexpr Object<CounterSource> kCounterSource{kCounterSourceFields};
constexpr Field kDeviceSourceFields[] = {
    field<&DeviceSource::counter>("counter", kCounterSource),
    unkept("capacity", kDeviceAmount, "", {unsupported("each such device is charged as one")}),
};
constexpr Object<DeviceSource> kDeviceSource{kDeviceSourceFields};
constexpr Field kDeviceMappingFields[] = {
    field<&DeviceClassMapping::name>("name"),
    field<&DeviceClassMapping::deviceClassNames>("deviceClassNames"),
    field<&DeviceClassMapping::sources>("sources", kDeviceSource, "", {kOnlyV2}),
};
constexpr Object<DeviceClassMapping> kDeviceMapping{kDeviceMappingFields};

constexpr Field kCustomLabelFields[] = {
    unkept("name", kText),
    unkept("sourceLabelKey", kText),
    unkept("sourceAnnotationKey", kText),
    unkept("sourceKind", kText, "", {kOnlyV2}),
    unkeptList("trackedValues", kText, "", {kOnlyV2}),
};
constexpr Object<Unkept> kCustomLabel{kCustomLabelFields};

constexpr Field kPodOptionsFields[] = {unkept("namespaceSelector", kLabelSelector),
                                       unkept("podSelector", kLabelSelector)};
constexpr Object<Unkept> kPodOptions{kPodOptionsFields};

constexpr Field kIntegrationsFields[] = {
    field<&Integrations::frameworks>("frameworks"),
    field<&Integrations::labelKeysToCopy>("labelKeysToCopy"),
    field<&Integrations::externalFrameworks>("externalFrameworks"),
    unkept("podOptions", kPodOptions, "",
           {kOnlyV1, unsupported("use managedJobsNamespaceSelector")}),
};
constexpr Object<Integrations> kIntegrations{kIntegrationsFields};

constexpr Enum<RequeuingTimestamp> kRequeuingTimestamp{{"Eviction", "Creation"}};
constexpr Field kRequeuingFields[] = {
    field<&RequeuingStrategy::timestamp>("timestamp", kRequeuingTimestamp),
    field<&RequeuingStrategy::backoffLimitCount>("backoffLimitCount"),
    field<&RequeuingStrategy::backoffBaseSeconds>("backoffBaseSeconds"),
    field<&RequeuingStrategy::backoffMaxSeconds>("backoffMaxSeconds"),
};
constexpr Object<RequeuingStrategy> kRequeuing{kRequeuingFields};

constexpr Field kWaitForPodsReadyFields[] = {
    unkept("enable", kBoolean, "", {kOnlyV1}),
    field<&WaitForPodsReady::timeout>("timeout"),
    field<&WaitForPodsReady::recoveryTimeout>("recoveryTimeout"),
    field<&WaitForPodsReady::blockAdmission>("blockAdmission"),
    field<&WaitForPodsReady::requeuingStrategy>("requeuingStrategy", kRequeuing),
};
constexpr Object<WaitForPodsReady> kWaitForPodsReady{kWaitForPodsReadyFields};

constexpr Enum<PreemptionStrategy> kPreemptionStrategy{
    {"LessThanOrEqualToFinalShare", "LessThanInitialShare"}};
constexpr Field kFairSharingConfigFields[] = {
    unkept("enable", kBoolean, "", {kOnlyV1}),
    field<&FairSharingConfig::preemptionStrategies>("preemptionStrategies", kPreemptionStrategy),
};
constexpr Object<FairSharingConfig> kFairSharingConfig{kFairSharingConfigFields};

constexpr Field kAdmissionSharingFields[] = {
    field<&AdmissionFairSharingConfig::usageHalfLifeTime>("usageHalfLifeTime"),
    field<&AdmissionFairSharingConfig::usageSamplingInterval>("usageSamplingInterval"),
    field<&AdmissionFairSharingConfig::resourceWeights>("resourceWeights"),
};
constexpr Object<AdmissionFairSharingConfig> kAdmissionSharing{kAdmissionSharingFields};

constexpr Enum<TransformationStrategy> kTransformationStrategy{{"Retain", "Replace"}};
constexpr Field kTransformationFields[] = {
    field<&ResourceTransformation::input>("input", "", {kRequired}),
    field<&ResourceTransformation::strategy>("strategy", kTransformationStrategy),
    field<&ResourceTransformation::multiplyBy>("multiplyBy"),
    field<&ResourceTransformation::outputs>("outputs"),
};
constexpr Object<ResourceTransformation> kTransformation{kTransformationFields};

constexpr Enum<QuotaCheckStrategy> kQuotaCheckStrategy{{"BlockUndeclared", "IgnoreUndeclared"}};
constexpr Field kResourcesConfigFields[] = {
    field<&ResourcesConfig::quotaCheckStrategy>("quotaCheckStrategy", kQuotaCheckStrategy, "",
                                                {kOnlyV2}),
    field<&ResourcesConfig::excludeResourcePrefixes>("excludeResourcePrefixes"),
    field<&ResourcesConfig::transformations>("transformations", kTransformation),
    field<&ResourcesConfig::deviceClassMappings>("deviceClassMappings", kDeviceMapping),
};
constexpr Object<ResourcesConfig> kResourcesConfig{kResourcesConfigFields};

constexpr Field kWorkloadRetentionFields[] = {
    field<&WorkloadRetention::afterFinished>("afterFinished"),
    field<&WorkloadRetention::afterDeactivatedByKueue>("afterDeactivatedByKueue"),
};
constexpr Object<WorkloadRetention> kWorkloadRetention{kWorkloadRetentionFields};
constexpr Field kRetentionFields[] = {
    field<&ObjectRetentionPolicies::workloads>("workloads", kWorkloadRetention)};
constexpr Object<ObjectRetentionPolicies> kRetention{kRetentionFields};

constexpr Field kClientConnectionFields[] = {field<&ClientConnection::qps>("qps"),
                                             field<&ClientConnection::burst>("burst")};
constexpr Object<ClientConnection> kClientConnection{kClientConnectionFields};

constexpr Field kWebhookFields[] = {
    field<&WebhookConfig::port>("port"),
    field<&WebhookConfig::host>("host"),
    field<&WebhookConfig::certDir>("certDir"),
};
constexpr Object<WebhookConfig> kWebhook{kWebhookFields};

enum class ResourceLock { Leases };
constexpr Enum<ResourceLock> kResourceLock{{"leases"}};
constexpr Field kLeaderElectionFields[] = {
    field<&LeaderElection::leaderElect>("leaderElect"),
    field<&LeaderElection::resourceName>("resourceName"),
    field<&LeaderElection::resourceNamespace>("resourceNamespace"),
    field<&LeaderElection::leaseDuration>("leaseDuration"),
    field<&LeaderElection::renewDeadline>("renewDeadline"),
    field<&LeaderElection::retryPeriod>("retryPeriod"),
    unkept("resourceLock", kResourceLock),
};
constexpr Object<LeaderElection> kLeaderElection{kLeaderElectionFields};

constexpr Field kCertManagementFields[] = {
    field<&InternalCertManagement::enable>("enable"),
    field<&InternalCertManagement::webhookServiceName>("webhookServiceName"),
    field<&InternalCertManagement::webhookSecretName>("webhookSecretName"),
};
constexpr Object<InternalCertManagement> kCertManagement{kCertManagementFields};

constexpr Field kLocalQueueMetricsFields[] = {
    field<&LocalQueueMetrics::enable>("enable"),
    field<&LocalQueueMetrics::localQueueSelector>("localQueueSelector", kLabelSelector),
};
constexpr Object<LocalQueueMetrics> kLocalQueueMetrics{kLocalQueueMetricsFields};

constexpr Field kMetricsFields[] = {
    field<&MetricsConfig::enableClusterQueueResources>("enableClusterQueueResources"),
    field<&MetricsConfig::localQueueMetrics>("localQueueMetrics", kLocalQueueMetrics),
    unkept("bindAddress", kText, "", {kOnePort}),
    unkeptList("customLabels", kCustomLabel, "", {unsupported("metrics have fixed labels")}),
};
constexpr Object<MetricsConfig> kMetrics{kMetricsFields};

constexpr Field kConfigurationFields[] = {
    unkept("apiVersion", kText),
    unkept("kind", kText),
    field<&Config::ns>("namespace"),
    field<&Config::manageJobsWithoutQueueName>("manageJobsWithoutQueueName"),
    field<&Config::managedJobsNamespaceSelector>("managedJobsNamespaceSelector", kLabelSelector),
    field<&Config::integrations>("integrations", kIntegrations),
    field<&Config::waitForPodsReady>("waitForPodsReady", kWaitForPodsReady),
    field<&Config::fairSharing>("fairSharing", kFairSharingConfig),
    field<&Config::admissionFairSharing>("admissionFairSharing", kAdmissionSharing),
    field<&Config::resources>("resources", kResourcesConfig),
    field<&Config::objectRetentionPolicies>("objectRetentionPolicies", kRetention),
    field<&Config::clientConnection>("clientConnection", kClientConnection),
    field<&Config::webhook>("webhook", kWebhook),
    field<&Config::leaderElection>("leaderElection", kLeaderElection),
    field<&Config::internalCertManagement>("internalCertManagement", kCertManagement),
    field<&Config::metrics>("metrics", kMetrics),
    field<&Config::featureGates>("featureGates"),
    unkept("health", kHealth),
    unkept("controller", kController),
    unkept("pprofBindAddress", kText, "", {unsupported("muster is not a Go program")}),
    unkept("tls", kTls, "", {unsupported("muster accepts TLS 1.2 and later")}),
    field<&Config::multiKueue>("multiKueue", kMultiKueue),
    unkept("visibilityServer", kVisibilityServer, "", {kOnlyV2, kOnePort}),
    unkept("queueVisibility", kQueueVisibility, "",
           {kOnlyV1, unsupported("a queue's status does not list its Workloads")}),
};

constexpr Field kPodSetSettingFields[] = {
    field<&PodSetSetting::name>("name", "", {kRequired}),
    field<&PodSetSetting::podTemplate>("template", "", {kRequired}),
    field<&PodSetSetting::count>("count"),
};
constexpr Object<PodSetSetting> kPodSetSetting{kPodSetSettingFields};

constexpr Field kJobKindFields[] = {
    field<&JobKindSetting::group>("group", "", {kRequired}),
    field<&JobKindSetting::version>("version", "", {kRequired}),
    field<&JobKindSetting::kind>("kind", "", {kRequired}),
    field<&JobKindSetting::plural>("plural"),
    field<&JobKindSetting::suspend>("suspend", "", {kRequired}),
    field<&JobKindSetting::podSets>("podSets", kPodSetSetting, "", {kRequired}),
    field<&JobKindSetting::succeededConditions>("succeededConditions"),
    field<&JobKindSetting::failedConditions>("failedConditions"),
    field<&JobKindSetting::readyCondition>("readyCondition"),
};
constexpr Object<JobKindSetting> kJobKind{kJobKindFields};

constexpr Field kSettingsFields[] = {
    unkept("apiVersion", kText),
    unkept("kind", kText),
    field<&Settings::prometheus>("prometheus", kPrometheus),
    field<&Settings::metricsApi>("metricsApi", kMetricsApi),
    field<&Settings::gpuHealth>("gpuHealth", kGpuHealth),
    field<&Settings::jobKinds>("jobKinds", kJobKind),
    field<&Settings::autoscaler>("autoscaler", kAutoscaler),
    field<&Settings::audit>("audit", kAudit),
    field<&Settings::usage>("usage", kUsageSettings),
};

}  // namespace

constinit const Object<Config> kConfiguration{kConfigurationFields};
constinit const Object<Settings> kSettings{kSettingsFields};

}  // namespace muster::api::schema
