#include "capacity/node_template.h"

#include <algorithm>

namespace muster::capacity {
namespace {

// No real node can have this name, so a selector for one node never matches a template.
constexpr const char* kTemplateName = "<new node>";
constexpr std::int64_t kDefaultMaxPods = 110;

bool isStartupTaint(const api::Taint& taint, std::span<const std::string> configured) {
  for (const char* prefix : {"startup-taint.cluster-autoscaler.kubernetes.io/",
                             "ignore-taint.cluster-autoscaler.kubernetes.io/"}) {
    if (taint.key.starts_with(prefix)) return true;
  }
  for (const char* key :
       {"node.kubernetes.io/not-ready", "node.kubernetes.io/network-unavailable",
        "node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized"}) {
    if (taint.key == key) return true;
  }
  return std::ranges::find(configured, taint.key) != configured.end();
}

// It tells of one node's state, and not of its kind.
bool isStatusTaint(const api::Taint& taint) {
  for (const char* prefix :
       {"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/",
        "status-taint.cluster-autoscaler.kubernetes.io/", "node.cluster.x-k8s.io/outdated-revision",
        kToBeDeletedTaint, "DeletionCandidateOfClusterAutoscaler"}) {
    if (taint.key.starts_with(prefix)) return true;
  }
  return false;
}

// A node that shows other GPUs than the expected ones has had them sliced, and is taken at its
// word.
void restoreGpus(ResourceList& resources, const ResourceList& expected) {
  const bool sliced = std::ranges::any_of(resources, [&](const auto& entry) {
    return isGpu(entry.first) && entry.second.sign() > 0 && !expected.contains(entry.first);
  });
  if (sliced) return;
  for (const auto& [name, quantity] : expected) {
    if (isGpu(name)) resources[name] = std::max(resources[name], quantity);
  }
}

void fillMissing(ResourceList& resources, const ResourceList& expected) {
  for (const auto& [name, quantity] : expected) {
    if (!isGpu(name)) resources.emplace(name, quantity);
  }
  restoreGpus(resources, expected);
}

void addMissingTaints(std::vector<api::Taint>& taints, const std::vector<api::Taint>& expected) {
  for (const api::Taint& taint : expected) {
    const auto same = [&](const api::Taint& each) {
      return each.key == taint.key && each.effect == taint.effect;
    };
    if (std::ranges::none_of(taints, same)) taints.push_back(taint);
  }
}

StringMap templateLabels(const DeclaredNode& declared, const api::Node* sample) {
  StringMap labels = declared.labels;
  if (sample != nullptr) {
    for (const auto& [key, value] : sample->metadata.labels) {
      if (!key.starts_with(kBookingLabelPrefix)) labels.emplace(key, value);
    }
  }
  labels.emplace("kubernetes.io/os", "linux");
  labels.emplace("kubernetes.io/arch", "amd64");
  labels[api::kHostnameLabel] = kTemplateName;
  return labels;
}

}  // namespace

bool isGpu(std::string_view resource) {
  return resource.ends_with("/gpu") || resource.starts_with("nvidia.com/gpu.") ||
         resource.starts_with("nvidia.com/mig-") || resource == "gpu.intel.com/i915" ||
         resource == "gpu.intel.com/xe" || resource == "habana.ai/gaudi";
}

std::int64_t gpusIn(const ResourceList& resources) {
  Quantity gpus;
  for (const auto& [name, quantity] : resources) {
    if (isGpu(name)) gpus = gpus + quantity;
  }
  return gpus.wholeValue();
}

Result<std::shared_ptr<const api::Node>> nodeTemplate(const DeclaredNode& declared,
                                                      const api::Node* sample,
                                                      std::span<const std::string> startupTaints) {
  api::Node node{.metadata = {.key = {.name = kTemplateName}}, .ready = true};
  node.metadata.labels = templateLabels(declared, sample);
  node.taints = declared.taints;
  if (sample != nullptr) {
    node.capacity = sample->capacity;
    node.allocatable = sample->allocatable;
    addMissingTaints(node.taints, sample->taints);
  }
  std::erase_if(node.taints, [&](const api::Taint& taint) {
    return isStartupTaint(taint, startupTaints) || isStatusTaint(taint);
  });
  for (ResourceList* resources : {&node.capacity, &node.allocatable}) {
    fillMissing(*resources, declared.capacity);
    resources->emplace("pods", Quantity::whole(kDefaultMaxPods));
  }
  for (const char* name : {"cpu", "memory"}) {
    if (node.allocatable[name].sign() > 0) continue;
    return Error{std::string("it has no started node and declares no ") + name +
                 "; set the annotation capacity.cluster-autoscaler.kubernetes.io/" + name};
  }
  return std::make_shared<const api::Node>(std::move(node));
}

std::string_view stillLacks(const api::Node& node, const api::Node* expected,
                            std::span<const std::string> startupTaints) {
  if (!node.ready) return "it is not Ready";
  for (const api::Taint& taint : node.taints) {
    if (isStartupTaint(taint, startupTaints)) return "it has a startup taint";
  }
  const bool needsGpus = node.metadata.labels.contains(kAcceleratorLabel) ||
                         (expected != nullptr && gpusIn(expected->allocatable) > 0);
  return needsGpus && gpusIn(node.allocatable) <= 0 ? "its GPUs are not allocatable" : "";
}

api::Node onceStarted(const api::Node& node, const api::Node& expected,
                      std::span<const std::string> startupTaints) {
  api::Node started = node;
  started.ready = true;
  started.metadata.labels.emplace(api::kHostnameLabel, node.metadata.key.name);
  started.metadata.labels.insert(expected.metadata.labels.begin(), expected.metadata.labels.end());
  addMissingTaints(started.taints, expected.taints);
  std::erase_if(started.taints,
                [&](const api::Taint& taint) { return isStartupTaint(taint, startupTaints); });
  fillMissing(started.capacity, expected.capacity);
  fillMissing(started.allocatable, expected.allocatable);
  return started;
}

}  // namespace muster::capacity
