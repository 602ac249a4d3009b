#pragma once

#include "controllers/metrics/metrics.h"
#include "endpoints/reports.h"
#include "endpoints/router.h"

namespace muster::endpoints {

// /metrics, for callers who may get that path. `more` gives further lines, on any thread.
void addMetrics(Router& router, Reports& reports, controllers::Metrics& metrics,
                const std::function<std::string()>& more);

}  // namespace muster::endpoints
