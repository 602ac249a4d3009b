#include "gpu/accelerators.h"

#include <fnmatch.h>

namespace muster::gpu {
namespace {

constexpr std::string_view kBuiltInAccelerators[] = {
    // Whole GPUs, MIG slices, shared replicas and a site's own names, such as nvidia.com/a100.
    "nvidia.com/*",
    // HAMi's shares of one GPU, and network devices.
    "!nvidia.com/gpumem*", "!nvidia.com/gpucores", "!nvidia.com/priority", "!nvidia.com/hostdev*",
    "!nvidia.com/mlnx*", "!nvidia.com/*rdma*", "!nvidia.com/*roce*", "!nvidia.com/*sriov*",
    // Other makers.
    "amd.com/gpu*", "amd.com/?px_nps*", "gpu.intel.com/i915", "gpu.intel.com/xe",
    "habana.ai/gaudi*", "huawei.com/Ascend*", "!huawei.com/Ascend*-memory", "google.com/tpu*",
    "aws.amazon.com/neuron*",
    // Device classes and drivers of Dynamic Resource Allocation.
    "gpu.*.com", "mig.nvidia.com", "deviceclass.resource.kubernetes.io/gpu.*",
    "deviceclass.resource.kubernetes.io/mig.*"};

}  // namespace

Accelerators::Accelerators(const std::vector<std::string>& patterns) {
  if (patterns.empty()) add("default");
  for (const std::string& pattern : patterns) add(pattern);
}

void Accelerators::add(std::string_view pattern) {
  if (pattern == "default") {
    for (const std::string_view builtIn : kBuiltInAccelerators) add(builtIn);
    return;
  }
  const bool excludes = pattern.starts_with('!');
  if (excludes) pattern.remove_prefix(1);
  rules_.push_back({std::string(pattern),
                    std::string(pattern.substr(0, pattern.find_first_of("*?[\\"))), !excludes});
}

bool Accelerators::matches(std::string_view resource) const {
  for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
    if (!resource.starts_with(rule->prefix)) continue;
    if (std::string_view(rule->pattern).substr(rule->prefix.size()) == "*" ||
        fnmatch(rule->pattern.c_str(), std::string(resource).c_str(), 0) == 0) {
      return rule->includes;
    }
  }
  return false;
}

}  // namespace muster::gpu
