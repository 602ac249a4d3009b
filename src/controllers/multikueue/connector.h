#pragma once

#include <memory>
#include <string>

#include "api/checks.h"
#include "kube/api_server.h"

namespace muster::controllers {

// The way to other clusters: files and HTTP in the product, memory in the simulation.
class WorkerConnector {
 public:
  virtual ~WorkerConnector() = default;

  virtual Result<std::string> readFile(const std::string& path) = 0;
  // `kubeconfig` is what the location holds. Each server has connections of its own.
  virtual Result<std::unique_ptr<kube::ApiServer>> connect(const api::KubeConfigLocation& where,
                                                           const std::string& kubeconfig) = 0;
};

}  // namespace muster::controllers
