#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What an administrator says about adding and removing nodes.
namespace muster::api {

struct Range {
  std::int32_t min = 0;
  std::int32_t max = 0;
};

struct GpuRange {
  // The value of the node label cluster-api/accelerator.
  std::string type;
  std::int32_t min = 0;
  std::int32_t max = 0;
};

// For the whole cluster. An absent limit is no limit.
struct ResourceLimits {
  std::optional<std::int32_t> maxNodesTotal;
  std::optional<Range> cores;
  // In GiB.
  std::optional<Range> memory;
  std::vector<GpuRange> gpus;
};

enum class Switch { Enabled, Disabled };

struct ScaleDownPolicy {
  bool enabled = true;
  Duration delayAfterAdd = std::chrono::minutes(10);
  Duration delayAfterDelete{0};
  Duration delayAfterFailure = std::chrono::minutes(3);
  Duration unneededTime = std::chrono::minutes(10);
  double utilizationThreshold = 0.5;
  Switch cordonNodeBeforeTerminating = Switch::Enabled;
};

struct ScaleUpPolicy {
  Duration newPodScaleUpDelay{0};
};

enum class Expander { LeastWaste, Priority, Random };

// The spec of a ClusterAutoscaler.
struct ScalingPolicy {
  ResourceLimits resourceLimits;
  ScaleDownPolicy scaleDown;
  ScaleUpPolicy scaleUp;
  Duration maxNodeProvisionTime = std::chrono::minutes(15);
  // In seconds.
  std::int32_t maxPodGracePeriod = 600;
  std::int32_t podPriorityThreshold = -10;
  std::vector<Expander> expanders;
  bool balanceSimilarNodeGroups = false;
  std::vector<std::string> balancingIgnoredLabels;
  bool ignoreDaemonsetsUtilization = false;
  bool skipNodesWithLocalStorage = true;
  Switch enforceNodeGroupMinSize = Switch::Disabled;
  // Keys of taints that a node carries only while it starts.
  std::vector<std::string> startupTaints;
};

// Where the Cluster API objects of this cluster are. Empty fields select all.
struct ClusterApiSettings {
  // Empty means the cluster that muster runs in.
  std::string kubeconfig;
  std::string context;
  std::string ns;
  std::string clusterName;
};

// The pods that stand in for a gang under the class placeholder.muster.dev.
struct PlaceholderSettings {
  // `muster install` makes this class.
  static constexpr const char* kOwnPriorityClass = "muster-placeholder";

  bool enabled = false;
  std::string image = "registry.k8s.io/pause:3.10";
  std::string priorityClassName = kOwnPriorityClass;
};

// NodesOnly books the nodes that there are, and knows no machine API.
enum class AutoscalerMode { Disabled, NodesOnly, Beside, Full };

struct AutoscalerSettings {
  AutoscalerMode mode = AutoscalerMode::Disabled;
  // A field that the ClusterAutoscaler sets wins over the same field here.
  ScalingPolicy policy;
  // How long a request may be impossible before it fails.
  Duration refusalTime = std::chrono::minutes(2);
  // How long a request may wait for its nodes, replacements included.
  Duration provisionTime = std::chrono::minutes(35);
  // How long room is kept for pods that do not come.
  Duration bookingTime = std::chrono::minutes(10);
  // How long a provisioned request may wait for room that it has lost.
  Duration repairTime = std::chrono::minutes(15);
  // The first pause for a group whose machines fail. It doubles, up to six times this.
  Duration groupBackoff = std::chrono::minutes(5);
  // How long evictions may be refused before a node is kept.
  Duration drainTime = std::chrono::minutes(2);
  Duration unreadyTime = std::chrono::minutes(20);
  // The Lease of a Cluster Autoscaler, in any namespace unless given as NAMESPACE/NAME.
  std::string otherAutoscalerLease = "cluster-autoscaler";
  ClusterApiSettings clusterApi;
  PlaceholderSettings placeholders;

  bool scalesMachines() const { return mode >= AutoscalerMode::Beside; }
};

}  // namespace muster::api
