#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/key.h"

namespace muster::sandbox {

namespace annotations {
// On a pod, or on a namespace for its pods: 0 to 100, or "none" for GPUs that report nothing.
inline constexpr const char* kGpuUtilization = "sandbox.muster.dev/gpu-utilization";
// On a Node: the last XID error of its first GPU.
inline constexpr const char* kXid = "sandbox.muster.dev/xid";
}  // namespace annotations

// The simulated GPUs and MIG slices of one node.
class NodeGpus {
 public:
  struct Tenant {
    const Json* pod = nullptr;
    // Null if it is not known.
    const Json* ns = nullptr;
  };

  // The series that dcgm-exporter would give, as lines of Prometheus's text format. A running pod
  // keeps its devices from one call to the next.
  std::string series(const Json& node, const std::vector<Tenant>& tenants);

 private:
  struct Holder {
    Key pod;
    std::string container;

    auto operator<=>(const Holder&) const = default;
  };

  void assign(const std::string& resource, std::size_t count, const std::vector<Tenant>& tenants);

  // By resource, then by device. A free one has an empty holder.
  std::map<std::string, std::vector<Holder>> holders_;
};

}  // namespace muster::sandbox
