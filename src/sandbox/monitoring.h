#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "kube/kubeconfig.h"

// The sandbox's Prometheus, which scrapes muster and a simulated exporter.
namespace muster::sandbox {

// Its paths start at the folder's state.
std::string prometheusConfig(int exporterPort, const std::vector<int>& musterPorts, int gpus);

// Plays dcgm-exporter for every node, in the folder's state. It returns only if it cannot start.
Result<> runExporter(kube::ClusterAccess access, int port);

}  // namespace muster::sandbox
