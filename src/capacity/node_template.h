#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/node.h"
#include "base/result.h"

// What a group's next node will look like, and whether a new one has got there.
namespace muster::capacity {

inline constexpr const char* kAcceleratorLabel = "cluster-api/accelerator";
// The labels that steer pod sets to their nodes start with this. No template inherits them.
inline constexpr std::string_view kBookingLabelPrefix = "booking.muster.dev/";
inline constexpr const char* kToBeDeletedTaint = "ToBeDeletedByClusterAutoscaler";

// What a group's own object says about its nodes. Any part may be empty.
struct DeclaredNode {
  ResourceList capacity;
  StringMap labels;
  std::vector<api::Taint> taints;

  bool operator==(const DeclaredNode&) const = default;
};

// `sample` is a member that has started, or a template that was made from one, or null. It knows
// best what is allocatable, but declared labels, taints and GPUs are never lost. Fails if neither
// gives CPU and memory. DaemonSet pods are added when a plan uses the template.
Result<std::shared_ptr<const api::Node>> nodeTemplate(const DeclaredNode& declared,
                                                      const api::Node* sample,
                                                      std::span<const std::string> startupTaints);

// What a node still lacks, such as "its GPUs are not allocatable". Empty once it has started.
// `expected` is its group's template, or null.
std::string_view stillLacks(const api::Node& node, const api::Node* expected,
                            std::span<const std::string> startupTaints);

// A node that is starting, as it will be once it has started.
api::Node onceStarted(const api::Node& node, const api::Node& expected,
                      std::span<const std::string> startupTaints);

// Whole GPUs and slices of them, of any vendor.
bool isGpu(std::string_view resource);
std::int64_t gpusIn(const ResourceList& resources);

}  // namespace muster::capacity
