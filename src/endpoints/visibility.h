#pragma once

#include "api/config.h"
#include "controllers/control_plane.h"
#include "endpoints/reports.h"
#include "endpoints/router.h"

namespace muster::endpoints {

// The aggregated API visibility.kueue.x-k8s.io, which lists a queue's waiting Workloads in order.
// The arguments must outlive the router.
void addVisibility(Router& router, Reports& reports, const controllers::ControlPlane& plane,
                   const api::Config& config);

}  // namespace muster::endpoints
