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

// A list with one entry, which makes the object the controller.
Json ownedBy(const api::Resource& resource, const api::ObjectMeta& owner);

}  // namespace muster::controllers::provisioning
