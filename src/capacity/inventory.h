#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/core.h"
#include "api/disruption_budget.h"
#include "api/node.h"
#include "api/pod_view.h"
#include "api/storage.h"

// What decisions about room start from. Nothing here knows a machine API.
namespace muster::capacity {

template <class T>
using Shared = std::vector<std::shared_ptr<const T>>;

// Machines of one kind that are bought by raising one number.
struct NodeGroup {
  // Unique, and shown in messages.
  std::string name;
  int minSize = 0;
  int maxSize = 0;
  // The replicas asked for, with every increase that is on its way.
  int targetSize = 0;
  // The names of its Nodes.
  std::vector<std::string> nodes;
  // Machines that are ordered, have no Node yet and are still expected to get one.
  int upcoming = 0;
  // From `nodeTemplate`. Without one the group cannot grow.
  std::shared_ptr<const api::Node> templateNode;
  // It does not grow now, but will again.
  bool backedOff = false;
  // It does not shrink now, since another machine than the chosen one might go.
  bool rollingOut = false;
  // For the Priority expander. The highest wins.
  int priority = 0;
  // A node that is older than this no longer counts as starting.
  Duration provisionTime = std::chrono::minutes(15);
  // These override ScaleDownRules.
  std::optional<double> utilizationThreshold;
  std::optional<double> gpuUtilizationThreshold;
};

struct Range {
  std::int64_t min = 0;
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
};

struct GpuLimit {
  // The value of the node label cluster-api/accelerator.
  std::string type;
  Range count;
};

// Over every node, whether in a group or not, and every machine on order.
struct Limits {
  std::optional<std::int64_t> maxNodesTotal;
  Range cores;
  Range memoryGiB;
  std::vector<GpuLimit> gpus;
};

enum class Expander : std::uint8_t { LeastWaste, Priority, Random };

struct Policy {
  Limits limits;
  // Priority, when first, outranks the number of machines. Otherwise they break ties.
  std::vector<Expander> expanders{Expander::LeastWaste};
  // For Random.
  std::uint64_t seed = 0;
  bool balanceSimilarGroups = false;
  std::vector<std::string> balancingIgnoredLabels;
  // Keys of taints that a node sheds as it starts, beside the well-known ones.
  std::vector<std::string> startupTaints;
  // Pods of a lower priority cause no purchase and keep no node.
  std::int32_t podPriorityThreshold = -10;
};

struct Inventory {
  Time now;
  Policy policy;
  std::vector<NodeGroup> groups;
  Shared<api::Node> nodes;
  // Nodes that are being removed, whether or not they show it yet.
  std::set<std::string, std::less<>> leaving;
  // Nodes of a group that are still starting, whether or not they show it.
  std::set<std::string, std::less<>> starting;
  // All of them: bound, pending and finished.
  Shared<api::ClusterPod> pods;
  Shared<api::DaemonSet> daemonSets;
  Shared<api::Namespace> namespaces;
  Shared<api::PersistentVolume> volumes;
  Shared<api::PersistentVolumeClaim> claims;
  Shared<api::PodDisruptionBudget> budgets;
  // Pods that are made from a template get defaults from these.
  Shared<api::LimitRange> limitRanges;
  Shared<api::RuntimeClass> runtimeClasses;
};

}  // namespace muster::capacity
