#pragma once

#include "controllers/control_plane.h"
#include "endpoints/reports.h"

namespace muster::endpoints {

// The resource `usage` of the insight API: GPU time and budgets, of one namespace or of all.
// Its answer is no list of objects, so discovery leaves it out. Returns false, and leaves `respond`
// alone, for any other path.
bool serveUsage(const net::ServerRequest& request, net::Respond& respond, Reports& reports,
                const controllers::ControlPlane& plane);

}  // namespace muster::endpoints
