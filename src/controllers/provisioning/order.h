#pragma once

#include <vector>

#include "controllers/provisioning/rules.h"
#include "jobs/placement.h"

namespace muster::controllers::provisioning {

// The objects that ask for one Workload's nodes, as they are created.
struct Order {
  std::vector<Json> templates;
  Json request;
};

// `stored` is the Workload as the server has it, with whole pod templates. `defaultRequests` are
// those that the namespace's LimitRanges will give each container.
Result<Order> makeOrder(const Case& asked, const Json& stored, const jobs::FlavorLookup& flavors,
                        const ResourceList& defaultRequests);

// The request that books the nodes which another autoscaler brings for `request`. It shares that
// one's templates.
Order makeFollower(const Case& asked, const api::ProvisioningRequest& request);

}  // namespace muster::controllers::provisioning
