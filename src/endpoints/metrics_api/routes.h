#pragma once

#include "api/config.h"
#include "controllers/control_plane.h"
#include "endpoints/reports.h"
#include "endpoints/router.h"

namespace muster::endpoints::hpa {

class Backend;

// The groups that the settings ask for. The arguments must outlive the router.
void addMetricsApis(Router& router, Reports& reports, Backend& backend,
                    const controllers::ControlPlane& plane, const api::Settings& settings);

}  // namespace muster::endpoints::hpa
