#pragma once

#include "controllers/control_plane.h"
#include "endpoints/metrics_api/request.h"
#include "endpoints/reports.h"
#include "gpu/accelerators.h"

namespace muster::endpoints::hpa {

// External metrics with one item for each LocalQueue. They need no Prometheus.
inline constexpr const char* kWaitingWorkloads = "muster_waiting_workloads";
inline constexpr const char* kWaitingGpus = "muster_waiting_gpus";

// For the state thread. A standby answers too, since its caches are warm.
Reports::Render takeQueueMetric(const controllers::ControlPlane& plane, const Request& request,
                                const gpu::Accelerators& accelerators);

}  // namespace muster::endpoints::hpa
