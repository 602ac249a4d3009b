#pragma once

#include "api/config.h"
#include "cli/inputs.h"
#include "cli/metrics_thread.h"
#include "kube/kubeconfig.h"

namespace muster::cli {

// Runs one replica of the control plane on this thread, until SIGTERM or SIGINT. It fails if it
// cannot start, and when it loses the Lease.
Result<> runReplica(const kube::ClusterAccess& access, const api::Config& config,
                    const Address& listen, MetricsInputs metrics);

}  // namespace muster::cli
