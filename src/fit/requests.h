#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "api/core.h"
#include "api/pod_template.h"

// What one pod costs, as the API server and the scheduler count it.
namespace muster::fit {

// Millis of cpu, or whole units of any other resource. Each input is cut to 63 bits and each count
// has 31, so sums are exact and what was charged can always be returned.
using Amount = __int128;

// Rounds up. A negative quantity counts as zero.
Amount amountOf(std::string_view resource, const Quantity& quantity);
void addAll(ResourceList& list, const ResourceList& more);

// What the API server fills in as it creates a pod. A pod that exists needs none.
struct PodDefaults {
  // Those of the pod's namespace, in any order.
  std::span<const std::shared_ptr<const api::LimitRange>> limitRanges;
  // Returns null for an unknown name. May be left empty.
  std::function<std::shared_ptr<const api::RuntimeClass>(const std::string&)> runtimeClass;
};

// Names the first reason for which the API server would refuse the pod in `problem`, if that is
// empty.
ResourceList podRequests(const api::PodShape& pod, const PodDefaults& defaults,
                         std::string& problem);

}  // namespace muster::fit
