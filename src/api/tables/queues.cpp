#include "api/tables/tables.h"

// What an administrator writes: flavors, and the specs of queues and cohorts.
namespace muster::api::schema {
namespace {

constexpr Field kResourceFlavorSpecFields[] = {
    field<&ResourceFlavorSpec::nodeLabels>(
        "nodeLabels",
        "The labels of its nodes. A pod set gets the flavor only if its node selector and "
        "affinity agree with them, and they join its node selector when it starts.",
        {maxKeys(8), kAtomic}),
    field<&ResourceFlavorSpec::nodeTaints>(
        "nodeTaints", kTaint, "The taints of its nodes, which a pod set must tolerate.",
        {maxItems(8)}),
    field<&ResourceFlavorSpec::tolerations>(
        "tolerations", kToleration, "Added to the pods that start on this flavor.", {maxItems(8)}),
    field<&ResourceFlavorSpec::topologyName>("topologyName", "The Topology of its nodes.",
                                             {maxLength(253), kSubdomain}),
};
constexpr Object<ResourceFlavorSpec> kResourceFlavorSpec{kResourceFlavorSpecFields};

constexpr Field kResourceFlavorFields[] = {
    field<&ResourceFlavor::spec>("spec", kResourceFlavorSpec,
                                 "Which nodes the flavor stands for. Empty means any."),
};

constexpr Field kResourceQuotaFields[] = {
    field<&ResourceQuota::name>("name", "The resource, such as nvidia.com/gpu.", {kRequired}),
    field<&ResourceQuota::nominalQuota>("nominalQuota", "The amount that is its own.", {kRequired}),
    field<&ResourceQuota::borrowingLimit>(
        "borrowingLimit", "The most it may use above its own quota. Absent means no limit."),
    field<&ResourceQuota::lendingLimit>(
        "lendingLimit", "The most of its own quota that others may use. Absent means all."),
};
constexpr Object<ResourceQuota> kResourceQuota{kResourceQuotaFields};

constexpr Field kFlavorQuotasFields[] = {
    field<&FlavorQuotas::name>("name", "The ResourceFlavor.",
                               {kRequired, maxLength(253), kSubdomain}),
    field<&FlavorQuotas::resources>("resources", kResourceQuota,
                                    "One quota for each of coveredResources, in that order.",
                                    {kRequired, minItems(1), maxItems(64), keyedBy("name")}),
};
constexpr Object<FlavorQuotas> kFlavorQuotas{kFlavorQuotasFields};

constexpr Field kResourceGroupFields[] = {
    field<&ResourceGroup::coveredResources>("coveredResources",
                                            "Resources that a pod set takes from one flavor.",
                                            {kRequired, minItems(1), maxItems(64)}),
    field<&ResourceGroup::flavors>("flavors", kFlavorQuotas,
                                   "The flavors and their quotas, in the order they are tried.",
                                   {kRequired, minItems(1), maxItems(64), keyedBy("name")}),
};
constexpr Object<ResourceGroup> kResourceGroup{kResourceGroupFields};

constexpr Enum<FungibilityPolicy> kFungibilityPolicy{{"MayStopSearch", "TryNextFlavor"}};
constexpr Enum<FungibilityPreference> kFungibilityPreference{
    {"BorrowingOverPreemption", "PreemptionOverBorrowing"}};

constexpr Field kFungibilityFields[] = {
    field<&FlavorFungibility::whenCanBorrow>(
        "whenCanBorrow", kFungibilityPolicy,
        "Whether to take a flavor that fits by borrowing, or to look at the next.",
        {kDefaulted, v1(oneOf("MayStopSearch|TryNextFlavor|Borrow"))}),
    field<&FlavorFungibility::whenCanPreempt>(
        "whenCanPreempt", kFungibilityPolicy,
        "Whether to take a flavor that fits by preempting, or to look at the next.",
        {kDefaulted, v1(oneOf("MayStopSearch|TryNextFlavor|Preempt"))}),
    field<&FlavorFungibility::preference>(
        "preference", kFungibilityPreference,
        "Which to favour when every flavor needs one or the other. Both policies must be "
        "TryNextFlavor."),
};
constexpr Object<FlavorFungibility> kFungibility{kFungibilityFields};

constexpr Enum<PreemptionPolicy> kPreemptionPolicy{
    {"Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any"}};

constexpr Field kBorrowWithinCohortFields[] = {
    field<&BorrowWithinCohort::policy>("policy", kPreemptionPolicy,
                                       "Which Workloads of other queues it may preempt.",
                                       {kDefaulted, oneOf("Never|LowerPriority")}),
    field<&BorrowWithinCohort::maxPriorityThreshold>("maxPriorityThreshold",
                                                     "Workloads above this priority are spared."),
};
constexpr Object<BorrowWithinCohort> kBorrowWithinCohort{kBorrowWithinCohortFields};

constexpr Field kPreemptionFields[] = {
    field<&Preemption::reclaimWithinCohort>(
        "reclaimWithinCohort", kPreemptionPolicy,
        "Which Workloads of borrowing queues may be preempted to get this queue's quota back.",
        {kDefaulted, oneOf("Never|LowerPriority|Any")}),
    field<&Preemption::borrowWithinCohort>(
        "borrowWithinCohort", kBorrowWithinCohort,
        "Preemption by a Workload that must itself borrow. It needs reclaimWithinCohort.",
        {byDefault("{}")}),
    field<&Preemption::withinClusterQueue>(
        "withinClusterQueue", kPreemptionPolicy, "Which Workloads of this queue may be preempted.",
        {kDefaulted, oneOf("Never|LowerPriority|LowerOrNewerEqualPriority")}),
};
constexpr Object<Preemption> kPreemption{kPreemptionFields};

constexpr Field kCheckRuleFields[] = {
    field<&AdmissionCheckRule::name>("name", "The AdmissionCheck.",
                                     {kRequired, v2(kNotEmpty), maxLength(316)}),
    field<&AdmissionCheckRule::onFlavors>(
        "onFlavors", "It applies to Workloads given one of these flavors. Empty means all.",
        {v2(maxItems(64)), v2(kSet), maxLength(253), kSubdomain}),
};
constexpr Object<AdmissionCheckRule> kCheckRule{kCheckRuleFields};

constexpr Field kChecksStrategyFields[] = {
    field<&AdmissionChecksStrategy::admissionChecks>(
        "admissionChecks", kCheckRule, "The checks, and the flavors on which each applies.",
        {v2(kRequired), v2(minItems(1)), v2(maxItems(64)), v2(keyedBy("name"))}),
};
constexpr Object<AdmissionChecksStrategy> kChecksStrategy{kChecksStrategyFields};

constexpr Field kFairSharingFields[] = {
    field<&FairSharing::weight>(
        "weight", "Twice the weight earns twice the share. With 0 it yields to all others.",
        {byDefault("1")}),
};
constexpr Object<FairSharing> kFairSharing{kFairSharingFields};

constexpr Enum<AdmissionMode> kAdmissionMode{
    {"UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"}};

constexpr Field kAdmissionScopeFields[] = {
    field<&AdmissionScope::admissionMode>(
        "admissionMode", kAdmissionMode,
        "UsageBasedAdmissionFairSharing puts first the LocalQueues that have used least of late.",
        {kRequired, v1(kAnyText)}),
};
constexpr Object<AdmissionScope> kAdmissionScope{kAdmissionScopeFields};

constexpr Field kMigrationConstraintsFields[] = {
    field<&MigrationConstraints::lastAcceptableFlavorName>(
        "lastAcceptableFlavorName", "The last flavor in the list that is worth moving to.",
        {maxLength(253), kSubdomain}),
};
constexpr Object<MigrationConstraints> kMigrationConstraints{kMigrationConstraintsFields};
constexpr Enum<MigrationMode> kMigrationMode{{"TryPreferredFlavors", "RetainFirstAdmission"}};

constexpr Field kMigrationFields[] = {
    field<&Migration::mode>("mode", kMigrationMode,
                            "Whether a running Workload moves when an earlier flavor has room.",
                            {kRequired, maxLength(253)}),
    field<&Migration::constraints>("constraints", kMigrationConstraints, "Where it may move."),
};
constexpr Object<Migration> kMigration{kMigrationFields};

constexpr Field kConcurrentAdmissionFields[] = {
    field<&ConcurrentAdmissionPolicy::migration>("migration", kMigration,
                                                 "How Workloads change flavor.", {kRequired}),
};
constexpr Object<ConcurrentAdmissionPolicy> kConcurrentAdmission{kConcurrentAdmissionFields};

constexpr Enum<StopPolicy> kStopPolicy{{"None", "Hold", "HoldAndDrain"}};
constexpr Enum<QueueingStrategy> kQueueingStrategy{{"StrictFIFO", "BestEffortFIFO"}};

constexpr Field kClusterQueueSpecFields[] = {
    field<&ClusterQueueSpec::resourceGroups>(
        "resourceGroups", kResourceGroup,
        "The queue's quota. A resource or a flavor belongs to one group only.", {maxItems(16)}),
    field<&ClusterQueueSpec::cohortName>(
        "cohortName",
        "Queues of one cohort borrow each other's unused quota. No Cohort object is needed.",
        {v1Name("cohort"), maxLength(253), kSubdomain}),
    field<&ClusterQueueSpec::queueingStrategy>(
        "queueingStrategy", kQueueingStrategy,
        "Under StrictFIFO a Workload that does not fit holds up those behind it. Under "
        "BestEffortFIFO they may pass it.",
        {kDefaulted}),
    field<&ClusterQueueSpec::namespaceSelector>(
        "namespaceSelector", kLabelSelector,
        "The namespaces whose Workloads it admits. {} means all, and absent means none.",
        {kAtomic}),
    field<&ClusterQueueSpec::flavorFungibility>("flavorFungibility", kFungibility,
                                                "When the search for a flavor stops.",
                                                {byDefault("{}")}),
    field<&ClusterQueueSpec::preemption>(
        "preemption", kPreemption, "Which Workloads a waiting one may evict.", {byDefault("{}")}),
    unkeptList("admissionChecks", kText,
               "AdmissionChecks for all flavors. They are stored in admissionChecksStrategy, in "
               "place of what that holds.",
               {kOnlyV1, maxLength(316)}),
    field<&ClusterQueueSpec::admissionChecksStrategy>(
        "admissionChecksStrategy", kChecksStrategy,
        "Checks that a Workload must pass after it gets quota and before it starts."),
    field<&ClusterQueueSpec::stopPolicy>(
        "stopPolicy", kStopPolicy,
        "Hold admits nothing more. HoldAndDrain also evicts what is admitted.", {kDefaulted}),
    field<&ClusterQueueSpec::fairSharing>("fairSharing", kFairSharing,
                                          "Its claim on the cohort's spare quota."),
    field<&ClusterQueueSpec::admissionScope>("admissionScope", kAdmissionScope,
                                             "How its LocalQueues take turns."),
    field<&ClusterQueueSpec::concurrentAdmissionPolicy>(
        "concurrentAdmissionPolicy", kConcurrentAdmission, "Tries several flavors at once.",
        {kOnlyV2, unsupported("muster gives a Workload one admission at a time")}),
};
constexpr Object<ClusterQueueSpec> kClusterQueueSpec{kClusterQueueSpecFields};

constexpr Field kClusterQueueFields[] = {
    field<&ClusterQueue::spec>("spec", kClusterQueueSpec, "Its quota and policies."),
    field<&ClusterQueue::status>("status", kClusterQueueStatus, "What waits and runs in it."),
};

constexpr Field kCohortSpecFields[] = {
    field<&CohortSpec::parentName>(
        "parentName", "The cohort above it. Queues under a cycle of parents admit nothing.",
        {maxLength(253), kSubdomain}),
    field<&CohortSpec::resourceGroups>(
        "resourceGroups", kResourceGroup,
        "Quota that its members share on top of their own, and limits on what they together "
        "borrow and lend.",
        {maxItems(16)}),
    field<&CohortSpec::fairSharing>("fairSharing", kFairSharing,
                                    "Its claim on the parent's spare quota."),
};
constexpr Object<CohortSpec> kCohortSpec{kCohortSpecFields};

constexpr Field kCohortFields[] = {
    field<&Cohort::spec>("spec", kCohortSpec, "Its place in the tree, and its quota."),
    field<&Cohort::status>("status", kCohortStatus, "How much it borrows."),
};

constexpr Field kLocalQueueSpecFields[] = {
    field<&LocalQueueSpec::clusterQueue>(
        "clusterQueue", "The ClusterQueue whose quota it uses. It cannot be changed.",
        {maxLength(253), kSubdomain}),
    field<&LocalQueueSpec::stopPolicy>(
        "stopPolicy", kStopPolicy,
        "Hold admits nothing more. HoldAndDrain also evicts what is admitted.", {kDefaulted}),
    field<&LocalQueueSpec::fairSharing>("fairSharing", kFairSharing,
                                        "Its claim among the LocalQueues of its ClusterQueue."),
};
constexpr Object<LocalQueueSpec> kLocalQueueSpec{kLocalQueueSpecFields};

constexpr Field kLocalQueueFields[] = {
    field<&LocalQueue::spec>("spec", kLocalQueueSpec, "Where it leads."),
    field<&LocalQueue::status>("status", kLocalQueueStatus, "What waits and runs in it."),
};

}  // namespace

constinit const Object<ResourceFlavor> kResourceFlavor{kResourceFlavorFields};
constinit const Object<ClusterQueue> kClusterQueue{kClusterQueueFields};
constinit const Object<Cohort> kCohort{kCohortFields};
constinit const Object<LocalQueue> kLocalQueue{kLocalQueueFields};

}  // namespace muster::api::schema
