#pragma once

#include <string>

#include "base/result.h"
#include "kube/kubeconfig.h"

// The sandbox's Prometheus, and the simulated exporter that it scrapes.
namespace muster::sandbox {

// Its paths start at the folder's state.
std::string prometheusConfig(int exporterPort, int gpus);

// Plays dcgm-exporter for every node, in the folder's state. It returns only if it cannot start.
Result<> runExporter(kube::ClusterAccess access, int port);

}  // namespace muster::sandbox
