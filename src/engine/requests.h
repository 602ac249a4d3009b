#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/config.h"
#include "api/core.h"
#include "api/workload.h"
#include "engine/types.h"

namespace muster::engine {

struct RequestContext {
  const api::Config& config;
  // Those of the Workload's namespace, in any order.
  std::vector<std::shared_ptr<const api::LimitRange>> limitRanges;
  // Returns null for an unknown name. May be left empty.
  std::function<std::shared_ptr<const api::RuntimeClass>(const std::string&)> runtimeClass;
  // Adds a pod's devices to its requests, or says why they cannot be counted. May be left empty.
  std::function<Result<>(const api::PodShape&, ResourceList&)> chargeDevices;
  // The cluster has a topology.
  bool placesPods = false;
};

// What a Workload costs, as the API server and the scheduler will count its pods.
Demand demandOf(const api::Workload& workload, const RequestContext& context);

// As the engine would hear of a new Workload, but for its arrival.
WorkloadEntry entryOf(const api::Workload& workload, Demand demand);

// For `status.resourceRequests`: each pod set's total.
std::vector<api::PodSetRequest> resourceRequests(const Demand& demand);

}  // namespace muster::engine
