#include "api/tables/tables.h"

namespace muster::api::schema {
namespace {

constexpr Field kPodSetFields[] = {
    field<&PodSet::name>("name", "Names the pod set within the Workload.",
                         {kDefaulted, maxLength(63), kDnsLabel}),
    field<&PodSet::podTemplate>(
        "template", kPodTemplate,
        "A PodTemplateSpec. Its requests, node selector, affinity and tolerations decide the cost "
        "and the flavors. See `kubectl explain pod.spec` for its fields.",
        {kRequired, kAtomic}),
    field<&PodSet::count>("count", "How many pods there are.",
                          {v1(kRequired), kDefaulted, minimum(0)}),
    field<&PodSet::minCount>("minCount",
                             "The fewest pods with which the job can run, if all do not fit. Only "
                             "one pod set may have it.",
                             {minimum(1)}),
    field<&PodSet::topologyRequest>("topologyRequest", kTopologyRequest,
                                    "How close together the pods must be."),
};
constexpr Object<PodSet> kPodSet{kPodSetFields};

constexpr Field kPriorityClassRefFields[] = {
    field<&PriorityClassRef::group>("group", "The API group of the class.",
                                    {kRequired, oneOf("kueue.x-k8s.io|scheduling.k8s.io")}),
    field<&PriorityClassRef::kind>("kind", "The kind of the class.",
                                   {kRequired, oneOf("WorkloadPriorityClass|PriorityClass")}),
    field<&PriorityClassRef::name>("name", "The name of the class.",
                                   {kRequired, kNotEmpty, maxLength(253), kSubdomain}),
};
constexpr Object<PriorityClassRef> kPriorityClassRef{kPriorityClassRefFields};

constexpr Field kPreemptionGateFields[] = {
    field<&PreemptionGate::name>("name", "Names the gate.", {kRequired, kNotEmpty, maxLength(63)}),
};
constexpr Object<PreemptionGate> kPreemptionGate{kPreemptionGateFields};

constexpr Field kWorkloadSpecFields[] = {
    field<&WorkloadSpec::podSets>(
        "podSets", kPodSet,
        "Groups of identical pods, admitted together. While quota is reserved, only a count may "
        "change, and only downwards.",
        {v1(kRequired), minItems(1), maxItems(18), keyedBy("name")}),
    field<&WorkloadSpec::queueName>("queueName",
                                    "The LocalQueue, in this namespace, in which it waits.",
                                    {maxLength(253), kSubdomain}),
    field<&WorkloadSpec::priorityClassRef>("priorityClassRef", kPriorityClassRef,
                                           "The class that gave the priority.", {kOnlyV2}),
    unkept("priorityClassName", kText, "The class that gave the priority.",
           {kOnlyV1, maxLength(253), kSubdomain}),
    unkept("priorityClassSource", kText, "Which kind of class priorityClassName names.",
           {kOnlyV1, byDefault(R"("")"),
            oneOf("kueue.x-k8s.io/workloadpriorityclass|scheduling.k8s.io/priorityclass|")}),
    field<&WorkloadSpec::priority>("priority", "Higher goes first, and is preempted last."),
    field<&WorkloadSpec::active>(
        "active", "False stops the job and keeps it out of the queue until it is true again.",
        {kDefaulted}),
    field<&WorkloadSpec::maximumExecutionTimeSeconds>(
        "maximumExecutionTimeSeconds",
        "The Workload is deactivated after this long admitted, over all its admissions.",
        {minimum(1)}),
    field<&WorkloadSpec::preemptionGates>(
        "preemptionGates", kPreemptionGate, "Gates that must open before it preempts others.",
        {kOnlyV2, maxItems(8), keyedBy("name"),
         unsupported("muster preempts without waiting for gates")}),
};

constexpr Enum<DelayedTopologyRequest> kDelayedTopologyRequest{{"Pending", "Ready"}};

constexpr Field kPodSetAssignmentFields[] = {
    field<&PodSetAssignment::name>("name", "The pod set.",
                                   {v1(kRequired), kDefaulted, maxLength(63), kDnsLabel}),
    field<&PodSetAssignment::flavors>("flavors", "The flavor given for each resource.",
                                      {maxLength(253), kSubdomain}),
    field<&PodSetAssignment::resourceUsage>("resourceUsage",
                                            "The quota charged for all its pods together."),
    field<&PodSetAssignment::count>("count", "How many pods were admitted.", {minimum(0)}),
    field<&PodSetAssignment::topologyAssignment>("topologyAssignment", kTopologyAssignment,
                                                 "Where the pods are to run."),
    field<&PodSetAssignment::delayedTopologyRequest>(
        "delayedTopologyRequest", kDelayedTopologyRequest,
        "Pending while placement waits for an admission check.", {v1(kAnyText), v2(maxLength(7))}),
};
constexpr Object<PodSetAssignment> kPodSetAssignment{kPodSetAssignmentFields};

constexpr Field kAdmissionFields[] = {
    field<&Admission::clusterQueue>("clusterQueue", "The ClusterQueue that is charged.",
                                    {v1(kRequired), maxLength(253), kSubdomain}),
    field<&Admission::podSetAssignments>("podSetAssignments", kPodSetAssignment,
                                         "What each pod set was given.",
                                         {v1(kRequired), maxItems(18), keyedBy("name")}),
};

constexpr Field kPodSetUpdateFields[] = {
    field<&PodSetUpdate::name>("name", "The pod set.", {kRequired, maxLength(63), kDnsLabel}),
    field<&PodSetUpdate::labels>("labels", "Labels to add to its pods."),
    field<&PodSetUpdate::annotations>("annotations", "Annotations to add to its pods."),
    field<&PodSetUpdate::nodeSelector>("nodeSelector", "Entries to add to their node selector."),
    field<&PodSetUpdate::tolerations>("tolerations", kToleration, "Tolerations to add to them.",
                                      {maxItems(8)}),
};
constexpr Object<PodSetUpdate> kPodSetUpdate{kPodSetUpdateFields};

constexpr Enum<CheckState> kCheckState{{"Pending", "Ready", "Retry", "Rejected"}};

constexpr Field kAdmissionCheckStateFields[] = {
    field<&AdmissionCheckState::name>("name", "The AdmissionCheck.",
                                      {kRequired, v2(kNotEmpty), maxLength(316)}),
    field<&AdmissionCheckState::state>(
        "state", kCheckState,
        "Ready lets the job start, Retry sends it back to the queue, and Rejected deactivates it.",
        {kRequired}),
    field<&AdmissionCheckState::lastTransitionTime>("lastTransitionTime",
                                                    "When the state last changed.", {kRequired}),
    field<&AdmissionCheckState::message>("message", "Why, for people.",
                                         {kRequired, maxLength(32768)}),
    field<&AdmissionCheckState::requeueAfterSeconds>(
        "requeueAfterSeconds", "With Retry, how long to stay out of the queue.", {minimum(0)}),
    field<&AdmissionCheckState::retryCount>("retryCount", "How often the check has said Retry.",
                                            {minimum(0)}),
    field<&AdmissionCheckState::podSetUpdates>("podSetUpdates", kPodSetUpdate,
                                               "What to add to the pods when the job starts.",
                                               {maxItems(18)}),
};
constexpr Object<AdmissionCheckState> kAdmissionCheckState{kAdmissionCheckStateFields};

constexpr Field kReclaimablePodFields[] = {
    field<&ReclaimablePod::name>("name", "The pod set.", {kRequired, maxLength(63), kDnsLabel}),
    field<&ReclaimablePod::count>("count", "How many of its pods need no more quota.",
                                  {kRequired, minimum(0)}),
};
constexpr Object<ReclaimablePod> kReclaimablePod{kReclaimablePodFields};

constexpr Field kRequeueStateFields[] = {
    field<&RequeueState::count>("count", "How often it has been sent back.", {minimum(0)}),
    field<&RequeueState::requeueAt>("requeueAt", "When it returns to the queue."),
};
constexpr Object<RequeueState> kRequeueState{kRequeueStateFields};

constexpr Field kPodSetRequestFields[] = {
    field<&PodSetRequest::name>("name", "The pod set.", {kRequired, maxLength(63), kDnsLabel}),
    field<&PodSetRequest::resources>("resources", "The quota that all its pods need together."),
};
constexpr Object<PodSetRequest> kPodSetRequest{kPodSetRequestFields};

constexpr Field kEvictionCountFields[] = {
    field<&EvictionCount::reason>("reason", "The reason of the Evicted condition.",
                                  {kRequired, maxLength(316)}),
    field<&EvictionCount::underlyingCause>("underlyingCause", "A finer cause, or empty.",
                                           {kRequired, maxLength(316)}),
    field<&EvictionCount::count>("count", "How often it happened.", {kRequired, minimum(0)}),
};
constexpr Object<EvictionCount> kEvictionCount{kEvictionCountFields};

constexpr Field kSchedulingStatsFields[] = {
    field<&SchedulingStats::evictions>("evictions", kEvictionCount, "Evictions by cause.",
                                       {keyedBy("reason|underlyingCause"), v2(maxItems(256))}),
};
constexpr Object<SchedulingStats> kSchedulingStats{kSchedulingStatsFields};

constexpr Field kUnhealthyNodeFields[] = {
    field<&UnhealthyNode::name>("name", "The node.", {kRequired, v2(maxLength(63))}),
};
constexpr Object<UnhealthyNode> kUnhealthyNode{kUnhealthyNodeFields};

constexpr Enum<GatePosition> kGatePosition{{"Closed", "Open"}};

constexpr Field kGateStateFields[] = {
    field<&PreemptionGateState::name>("name", "The gate.", {kRequired, kNotEmpty, maxLength(63)}),
    field<&PreemptionGateState::position>("position", kGatePosition, "Whether it is open.",
                                          {kRequired}),
    field<&PreemptionGateState::lastTransitionTime>("lastTransitionTime", "When it last moved.",
                                                    {kRequired}),
};
constexpr Object<PreemptionGateState> kGateState{kGateStateFields};

constexpr Field kWorkloadStatusFields[] = {
    conditionsField<&WorkloadStatus::conditions>(
        "QuotaReserved, Admitted, PodsReady, Evicted, Preempted, Requeued and Finished. While the "
        "Workload waits, the message of QuotaReserved says why."),
    field<&WorkloadStatus::admission>("admission", kAdmission,
                                      "The quota reserved for it. Absent while it waits."),
    field<&WorkloadStatus::requeueState>("requeueState", kRequeueState,
                                         "Its back-off after an eviction."),
    field<&WorkloadStatus::reclaimablePods>("reclaimablePods", kReclaimablePod,
                                            "Pods that are done, whose quota has been returned.",
                                            {maxItems(18), keyedBy("name")}),
    field<&WorkloadStatus::admissionChecks>("admissionChecks", kAdmissionCheckState,
                                            "The checks that must be Ready before it starts.",
                                            {maxItems(8), keyedBy("name")}),
    field<&WorkloadStatus::resourceRequests>(
        "resourceRequests", kPodSetRequest,
        "What it asks for while it waits, after defaults, overhead and transformations.",
        {maxItems(18), keyedBy("name")}),
    field<&WorkloadStatus::accumulatedPastExecutionTimeSeconds>(
        "accumulatedPastExecutionTimeSeconds", "Time spent admitted before the present admission.",
        {v1Name("accumulatedPastExexcutionTimeSeconds")}),
    field<&WorkloadStatus::schedulingStats>("schedulingStats", kSchedulingStats,
                                            "What has happened to it so far."),
    field<&WorkloadStatus::nominatedClusterNames>("nominatedClusterNames",
                                                  "Worker clusters to which it is offered.",
                                                  {maxItems(20), v2(maxLength(256))}),
    field<&WorkloadStatus::clusterName>("clusterName", "The worker cluster that runs it.",
                                        {v2(maxLength(256))}),
    field<&WorkloadStatus::unhealthyNodes>("unhealthyNodes", kUnhealthyNode,
                                           "Assigned nodes that have failed.",
                                           {v2(maxItems(8)), v2(keyedBy("name"))}),
    field<&WorkloadStatus::preemptionGates>("preemptionGates", kGateState,
                                            "The position of each gate in the spec.",
                                            {kOnlyV2, maxItems(8), keyedBy("name")}),
};

constexpr Field kWorkloadFields[] = {
    field<&Workload::spec>("spec", kWorkloadSpec, "What the job needs, and where it queues."),
    field<&Workload::status>("status", kWorkloadStatus, "How far it has come."),
};

constexpr Field kWorkloadPriorityClassFields[] = {
    field<&WorkloadPriorityClass::value>(
        "value", "The priority of its Workloads. A change reaches those that exist.", {kRequired}),
    field<&WorkloadPriorityClass::description>("description", "When to use this class.",
                                               {v2(maxLength(2048))}),
};

}  // namespace

constinit const Object<Admission> kAdmission{kAdmissionFields};
constinit const Object<WorkloadSpec> kWorkloadSpec{kWorkloadSpecFields};
constinit const Object<WorkloadStatus> kWorkloadStatus{kWorkloadStatusFields};
constinit const Object<Workload> kWorkload{kWorkloadFields};
constinit const Object<WorkloadPriorityClass> kWorkloadPriorityClass{kWorkloadPriorityClassFields};

}  // namespace muster::api::schema
