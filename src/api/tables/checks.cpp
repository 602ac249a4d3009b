#include "api/tables/tables.h"

namespace muster::api::schema {
namespace {

constexpr Field kCheckParametersFields[] = {
    field<&CheckParameters::apiGroup>("apiGroup", "The object's API group.",
                                      {kRequired, v2(kNotEmpty), maxLength(253), kSubdomain}),
    field<&CheckParameters::kind>("kind", "The object's kind.",
                                  {kRequired, v2(kNotEmpty), maxLength(63),
                                   pattern("^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$")}),
    field<&CheckParameters::name>("name", "The object's name.",
                                  {kRequired, v2(kNotEmpty), maxLength(63), kDnsLabel}),
};
constexpr Object<CheckParameters> kCheckParameters{kCheckParametersFields};

constexpr Field kAdmissionCheckSpecFields[] = {
    field<&AdmissionCheckSpec::controllerName>(
        "controllerName", "The controller that answers this check. It cannot be changed.",
        {kRequired, v2(kNotEmpty), v2(maxLength(253))}),
    field<&AdmissionCheckSpec::parameters>("parameters", kCheckParameters,
                                           "An object that holds the controller's settings."),
    unkept("retryDelayMinutes", kInt64,
           "Not used. A check sets requeueAfterSeconds on the Workload instead.",
           {kOnlyV1, byDefault("15")}),
};
constexpr Object<AdmissionCheckSpec> kAdmissionCheckSpec{kAdmissionCheckSpecFields};

constexpr Field kAdmissionCheckStatusFields[] = {
    conditionsField<&AdmissionCheckStatus::conditions>(
        "Its controller sets Active. Until then, queues that use the check admit nothing."),
};

constexpr Field kAdmissionCheckFields[] = {
    field<&AdmissionCheck::spec>("spec", kAdmissionCheckSpec, "Who answers the check."),
    field<&AdmissionCheck::status>("status", kAdmissionCheckStatus, "Whether it can be used."),
};

constexpr Field kRetryStrategyFields[] = {
    field<&RetryStrategy::backoffLimitCount>(
        "backoffLimitCount", "Retries before the Workload is deactivated.", {kDefaulted}),
    field<&RetryStrategy::backoffBaseSeconds>(
        "backoffBaseSeconds", "The first delay, which doubles with each retry.", {kDefaulted}),
    field<&RetryStrategy::backoffMaxSeconds>("backoffMaxSeconds", "The longest delay.",
                                             {kDefaulted}),
};
constexpr Object<RetryStrategy> kRetryStrategy{kRetryStrategyFields};

constexpr Field kNodeSelectorUpdateFields[] = {
    field<&NodeSelectorUpdate::key>("key", "The node label.",
                                    {kRequired, kNotEmpty, maxLength(317), kQualifiedName}),
    field<&NodeSelectorUpdate::valueFromProvisioningClassDetail>(
        "valueFromProvisioningClassDetail", "The detail of the request that gives its value.",
        {kRequired, kNotEmpty, maxLength(32768)}),
};
constexpr Object<NodeSelectorUpdate> kNodeSelectorUpdate{kNodeSelectorUpdateFields};

constexpr Field kProvisioningUpdatesFields[] = {
    field<&ProvisioningPodSetUpdates::nodeSelector>("nodeSelector", kNodeSelectorUpdate,
                                                    "Entries to add to their node selector.",
                                                    {maxItems(8), v2(keyedBy("key"))}),
};
constexpr Object<ProvisioningPodSetUpdates> kProvisioningUpdates{kProvisioningUpdatesFields};

constexpr Enum<PodSetMergePolicy> kPodSetMergePolicy{
    {"IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"}};

constexpr Field kProvisioningSpecFields[] = {
    field<&ProvisioningRequestConfigSpec::provisioningClassName>(
        "provisioningClassName", "The class of the requests, which picks how nodes are got.",
        {kRequired, v2(kNotEmpty), maxLength(253), kSubdomain}),
    field<&ProvisioningRequestConfigSpec::parameters>("parameters", "Passed on in each request.",
                                                      {maxKeys(100), maxLength(255)}),
    field<&ProvisioningRequestConfigSpec::managedResources>(
        "managedResources", "Only pod sets that need one of these get nodes. Empty means all.",
        {maxItems(100), kSet}),
    field<&ProvisioningRequestConfigSpec::retryStrategy>(
        "retryStrategy", kRetryStrategy, "What follows a request that failed.", {kDefaulted}),
    field<&ProvisioningRequestConfigSpec::podSetUpdates>("podSetUpdates", kProvisioningUpdates,
                                                         "Steers the pods to the new nodes."),
    field<&ProvisioningRequestConfigSpec::podSetMergePolicy>(
        "podSetMergePolicy", kPodSetMergePolicy, "Which pod sets count as one in a request."),
};
constexpr Object<ProvisioningRequestConfigSpec> kProvisioningSpec{kProvisioningSpecFields};

constexpr Field kProvisioningConfigFields[] = {
    field<&ProvisioningRequestConfig::spec>("spec", kProvisioningSpec, "How to ask for nodes."),
};

constexpr Enum<LocationType> kLocationType{{"Secret", "Path"}};

constexpr Field kKubeConfigFields[] = {
    field<&KubeConfigLocation::location>("location", "The Secret's name, or the file's path.",
                                         {kRequired, v2(kNotEmpty), v2(maxLength(256))}),
    field<&KubeConfigLocation::locationType>(
        "locationType", kLocationType, "What the location names.", {v1(kRequired), kDefaulted}),
};
constexpr Object<KubeConfigLocation> kKubeConfig{kKubeConfigFields};

constexpr Field kClusterProfileRefFields[] = {
    field<&ClusterProfileRef::name>("name", "The ClusterProfile.",
                                    {kRequired, kNotEmpty, maxLength(256)}),
};
constexpr Object<ClusterProfileRef> kClusterProfileRef{kClusterProfileRefFields};

constexpr Field kClusterSourceFields[] = {
    field<&ClusterSource::kubeConfig>("kubeConfig", kKubeConfig, "Reach it by a kubeconfig."),
    field<&ClusterSource::clusterProfileRef>("clusterProfileRef", kClusterProfileRef,
                                             "Reach it by a ClusterProfile.", {kNoClusterProfiles}),
};
constexpr Object<ClusterSource> kClusterSource{kClusterSourceFields};

constexpr Field kWorkerSpecFields[] = {
    field<&MultiKueueClusterSpec::clusterSource>("clusterSource", kClusterSource,
                                                 "Exactly one way to reach the cluster.",
                                                 {kOnlyV2, kRequired}),
    unkept("kubeConfig", kKubeConfig, "Reach it by a kubeconfig.", {kOnlyV1, kRequired}),
    unkept("clusterProfileRef", kClusterProfileRef, "Reach it by a ClusterProfile.", {kOnlyV1}),
};
constexpr Object<MultiKueueClusterSpec> kWorkerSpec{kWorkerSpecFields};

constexpr Field kWorkerStatusFields[] = {
    conditionsField<&MultiKueueClusterStatus::conditions>("Active says whether it is connected."),
};

constexpr Field kWorkerFields[] = {
    field<&MultiKueueCluster::spec>("spec", kWorkerSpec, "How to reach the cluster."),
    field<&MultiKueueCluster::status>("status", kMultiKueueClusterStatus, "Whether it answers."),
};

constexpr Enum<QuotaManagement> kQuotaManagement{{"Manual", "Automated"}};

constexpr Field kWorkerListSpecFields[] = {
    field<&MultiKueueConfigSpec::clusters>(
        "clusters", "The MultiKueueClusters, each named once.",
        {kRequired, minItems(1), maxItems(20), v1(kSet), v2(maxLength(256))}),
    field<&MultiKueueConfigSpec::quotaManagement>(
        "quotaManagement", kQuotaManagement,
        "Whether the quota here is set by hand or follows the workers' quota.", {kOnlyV2}),
};
constexpr Object<MultiKueueConfigSpec> kWorkerListSpec{kWorkerListSpecFields};

constexpr Field kWorkerListFields[] = {
    field<&MultiKueueConfig::spec>("spec", kWorkerListSpec, "The clusters that may run a job."),
};

}  // namespace

constinit const Object<AdmissionCheckStatus> kAdmissionCheckStatus{kAdmissionCheckStatusFields};
constinit const Object<AdmissionCheck> kAdmissionCheck{kAdmissionCheckFields};
constinit const Object<ProvisioningRequestConfig> kProvisioningRequestConfig{
    kProvisioningConfigFields};
constinit const Object<MultiKueueClusterStatus> kMultiKueueClusterStatus{kWorkerStatusFields};
constinit const Object<MultiKueueCluster> kMultiKueueCluster{kWorkerFields};
constinit const Object<MultiKueueConfig> kMultiKueueConfig{kWorkerListFields};

}  // namespace muster::api::schema
