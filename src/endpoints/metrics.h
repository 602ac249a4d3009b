#pragma once

#include "controllers/metrics/metrics.h"
#include "endpoints/reports.h"
#include "endpoints/router.h"

namespace muster::endpoints {

// /metrics, for callers who may get that path.
void addMetrics(Router& router, Reports& reports, controllers::Metrics& metrics);

}  // namespace muster::endpoints
