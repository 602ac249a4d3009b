#pragma once

#include "controllers/cluster.h"
#include "engine/types.h"

namespace muster::controllers {

// What the Workload costs under the cluster's limit ranges, runtime classes and devices.
engine::Demand demandIn(const Cluster& cluster, const api::Config& config,
                        const api::Workload& workload);

}  // namespace muster::controllers
