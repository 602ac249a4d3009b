#include <charconv>

#include "api/tables/tables.h"

// OpenShift's autoscaler kinds, and the settings that share their fields.
namespace muster::api::schema {
namespace {

Json patternedText(const char* expression) {
  return JsonObject{{"type", "string"}, {"pattern", expression}};
}

bool readSpan(const Json& json, Duration& value, const Path& path, Reading& reading) {
  Duration span{};
  if (!kDuration.read(json, &span, path, reading)) return false;
  if (span < Duration(0)) return reading.fail(path, "must not be negative");
  value = span;
  return true;
}

// OpenShift stores it as text.
bool readFraction(const Json& json, double& value, const Path& path, Reading& reading) {
  const std::string text = json.is_string() ? std::string(asText(json)) : serialize(json);
  double fraction = -1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), fraction).ptr;
  if (end != text.data() + text.size() || !(fraction >= 0 && fraction <= 1)) {
    return reading.fail(path, "must be a number from 0 to 1");
  }
  value = fraction;
  return true;
}

constexpr Leaf<Duration> kSpan{
    readSpan, nullptr, [] { return patternedText(R"(^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$)"); }};
constexpr Leaf<double> kFraction{readFraction, nullptr,
                                 [] { return patternedText(R"(^(0(\.[0-9]+)?|1(\.0+)?)$)"); }};
constexpr Enum<Switch> kSwitch{{"Enabled", "Disabled"}};
constexpr Enum<Expander> kExpander{{"LeastWaste", "Priority", "Random"}};

constexpr const char* kLeast = "No node is removed if that would leave less.";
constexpr const char* kMost = "No node is added if that would make more.";

constexpr Field kRangeFields[] = {
    field<&Range::min>("min", kLeast, {minimum(0)}),
    field<&Range::max>("max", kMost, {kRequired, minimum(0)}),
};
constexpr Object<Range> kRange{kRangeFields};

constexpr Field kGpuRangeFields[] = {
    field<&GpuRange::type>("type", "The value of the node label cluster-api/accelerator.",
                           {kRequired, kNotEmpty}),
    field<&GpuRange::min>("min", kLeast, {minimum(0)}),
    field<&GpuRange::max>("max", kMost, {kRequired, minimum(0)}),
};
constexpr Object<GpuRange> kGpuRange{kGpuRangeFields};

constexpr Field kResourceLimitsFields[] = {
    field<&ResourceLimits::maxNodesTotal>(
        "maxNodesTotal", "The most nodes, control plane included. 0 sets no limit.", {minimum(0)}),
    field<&ResourceLimits::cores>("cores", kRange, "The CPU cores of all nodes."),
    field<&ResourceLimits::memory>("memory", kRange, "The memory of all nodes, in GiB."),
    field<&ResourceLimits::gpus>("gpus", kGpuRange, "The GPUs of each type."),
};
constexpr Object<ResourceLimits> kResourceLimits{kResourceLimitsFields};

constexpr Field kScaleDownFields[] = {
    field<&ScaleDownPolicy::enabled>("enabled", "Whether unneeded nodes are removed."),
    field<&ScaleDownPolicy::delayAfterAdd>("delayAfterAdd", kSpan,
                                           "The pause after any scale-up. 10m by default."),
    field<&ScaleDownPolicy::delayAfterDelete>("delayAfterDelete", kSpan,
                                              "The pause after a node is removed."),
    field<&ScaleDownPolicy::delayAfterFailure>(
        "delayAfterFailure", kSpan, "The pause after a drain that failed. 3m by default."),
    field<&ScaleDownPolicy::unneededTime>(
        "unneededTime", kSpan, "How long a node is unneeded before it goes. 10m by default."),
    field<&ScaleDownPolicy::utilizationThreshold>(
        "utilizationThreshold", kFraction,
        "A node can be unneeded while its pods request less than this share. 0.5 by default."),
    field<&ScaleDownPolicy::cordonNodeBeforeTerminating>(
        "cordonNodeBeforeTerminating", kSwitch, "Whether a node is cordoned as well as tainted."),
};
constexpr Object<ScaleDownPolicy> kScaleDown{kScaleDownFields};

constexpr Field kScaleUpFields[] = {field<&ScaleUpPolicy::newPodScaleUpDelay>(
    "newPodScaleUpDelay", kSpan, "How old an unschedulable pod must be to get a node.")};
constexpr Object<ScaleUpPolicy> kScaleUp{kScaleUpFields};

constexpr Field kScalingPolicyFields[] = {
    field<&ScalingPolicy::resourceLimits>("resourceLimits", kResourceLimits,
                                          "Limits on the whole cluster."),
    field<&ScalingPolicy::scaleDown>("scaleDown", kScaleDown, "When nodes are removed."),
    field<&ScalingPolicy::scaleUp>("scaleUp", kScaleUp, "When plain pods get nodes."),
    field<&ScalingPolicy::maxNodeProvisionTime>(
        "maxNodeProvisionTime", kSpan,
        "How long a machine may take to become a usable node. 15m by default."),
    field<&ScalingPolicy::maxPodGracePeriod>(
        "maxPodGracePeriod", "The most seconds that an evicted pod gets to stop.", {minimum(0)}),
    field<&ScalingPolicy::podPriorityThreshold>(
        "podPriorityThreshold", "Pods of lower priority neither get nodes nor keep them."),
    field<&ScalingPolicy::expanders>("expanders", kExpander, "How to choose among groups."),
    field<&ScalingPolicy::balanceSimilarNodeGroups>("balanceSimilarNodeGroups",
                                                    "Whether like groups are kept equal in size."),
    field<&ScalingPolicy::ignoreDaemonsetsUtilization>(
        "ignoreDaemonsetsUtilization", "Whether DaemonSet pods are left out of a node's use."),
    field<&ScalingPolicy::skipNodesWithLocalStorage>(
        "skipNodesWithLocalStorage", "Whether a pod with local storage keeps its node."),
    field<&ScalingPolicy::enforceNodeGroupMinSize>(
        "enforceNodeGroupMinSize", kSwitch, "Whether a group below its minimum is raised to it."),
    field<&ScalingPolicy::startupTaints>("startupTaints",
                                         "Keys of taints that a node carries while it starts."),
    field<&ScalingPolicy::balancingIgnoredLabels>("balancingIgnoredLabels",
                                                  "Labels in which like groups may differ."),
    unkept("logVerbosity", kInt32, "How much Cluster Autoscaler logs.",
           {unsupported("muster has one log level, set on its command line")}),
};

constexpr Field kScaleTargetFields[] = {
    field<&ScaleTargetRef::apiVersion>("apiVersion", "machine.openshift.io/v1beta1."),
    field<&ScaleTargetRef::kind>("kind", "MachineSet.", {kRequired, kNotEmpty}),
    field<&ScaleTargetRef::name>("name", "Its name, in this namespace.", {kRequired, kNotEmpty}),
};
constexpr Object<ScaleTargetRef> kScaleTarget{kScaleTargetFields};

constexpr Field kMachineAutoscalerFields[] = {
    field<&MachineAutoscalerSpec::minReplicas>("minReplicas", "The fewest machines.",
                                               {kRequired, minimum(0)}),
    field<&MachineAutoscalerSpec::maxReplicas>("maxReplicas", "The most machines.",
                                               {kRequired, minimum(1)}),
    field<&MachineAutoscalerSpec::scaleTargetRef>("scaleTargetRef", kScaleTarget,
                                                  "The group to scale.", {kRequired}),
};

constexpr Field kClusterApiFields[] = {
    field<&ClusterApiSettings::kubeconfig>("kubeconfig"),
    field<&ClusterApiSettings::context>("context"),
    field<&ClusterApiSettings::ns>("namespace"),
    field<&ClusterApiSettings::clusterName>("clusterName"),
};
constexpr Object<ClusterApiSettings> kClusterApiSettings{kClusterApiFields};

constexpr Field kPlaceholderFields[] = {
    field<&PlaceholderSettings::enabled>("enabled"),
    field<&PlaceholderSettings::image>("image"),
    field<&PlaceholderSettings::priorityClassName>("priorityClassName"),
};
constexpr Object<PlaceholderSettings> kPlaceholderSettings{kPlaceholderFields};

constexpr Enum<AutoscalerMode> kAutoscalerMode{{"Disabled", "NodesOnly", "Beside", "Full"}};
constexpr Field kAutoscalerFields[] = {
    field<&AutoscalerSettings::mode>("mode", kAutoscalerMode),
    field<&AutoscalerSettings::policy>("policy", kScalingPolicy),
    field<&AutoscalerSettings::refusalTime>("refusalTime", kSpan),
    field<&AutoscalerSettings::provisionTime>("provisionTime", kSpan),
    field<&AutoscalerSettings::bookingTime>("bookingTime", kSpan),
    field<&AutoscalerSettings::repairTime>("repairTime", kSpan),
    field<&AutoscalerSettings::groupBackoff>("groupBackoff", kSpan),
    field<&AutoscalerSettings::drainTime>("drainTime", kSpan),
    field<&AutoscalerSettings::unreadyTime>("unreadyTime", kSpan),
    field<&AutoscalerSettings::otherAutoscalerLease>("otherAutoscalerLease"),
    field<&AutoscalerSettings::clusterApi>("clusterApi", kClusterApiSettings),
    field<&AutoscalerSettings::placeholders>("placeholders", kPlaceholderSettings),
};

}  // namespace

constinit const Object<ScalingPolicy> kScalingPolicy{kScalingPolicyFields};
constinit const Object<MachineAutoscalerSpec> kMachineAutoscalerSpec{kMachineAutoscalerFields};
constinit const Object<AutoscalerSettings> kAutoscaler{kAutoscalerFields};

}  // namespace muster::api::schema
