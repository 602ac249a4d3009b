#pragma once

#include <string>

#include "base/result.h"
#include "kube/kubeconfig.h"

// The sandbox's Prometheus, and the simulated exporter that it scrapes.
namespace muster::sandbox {

// Its paths start at the folder's state.
std::string prometheusConfig(int exporterPort, int gpus);
// muster's configuration with one field of its Settings filled in.
Result<std::string> withSetting(const std::string& config, std::string_view section,
                                std::string_view name, const std::string& value, bool overwrite);

// Plays dcgm-exporter for every node, in the folder's state. It returns only if it cannot start.
Result<> runExporter(kube::ClusterAccess access, int port);

}  // namespace muster::sandbox
