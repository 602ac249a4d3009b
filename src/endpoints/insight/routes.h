#pragma once

#include "endpoints/insight/desk.h"
#include "endpoints/reports.h"
#include "endpoints/router.h"

namespace muster::endpoints {

// The aggregated API insight.muster.dev: explanations, estimates and previews. The arguments must
// outlive the router.
void addInsight(Router& router, Reports& reports, Desk& desk,
                const controllers::ControlPlane& plane, const api::Config& config);

}  // namespace muster::endpoints
