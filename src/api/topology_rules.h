#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/workload.h"

// What a pod set's topology request means, and when it contradicts itself.
namespace muster::api {

// Kueue also stores a request that names only index labels, which asks for no placement.
bool asksForPlacement(const Boxed<TopologyRequest>& request);
// Widest first, from whichever of the two forms the request uses.
std::vector<SliceConstraint> slicesOf(const TopologyRequest& request);

struct TopologyFault {
  // A member of the request.
  std::string field;
  std::string reason;
};

// `all` holds the pod set and the others of its Workload. It is empty if they are not known.
std::vector<TopologyFault> topologyFaultsOf(const PodSet& podSet, std::span<const PodSet> all);

// Whether a pod set has been placed or is yet to be.
bool usesTopology(const Admission& admission);
bool awaitsPlacement(const Admission& admission);

}  // namespace muster::api
