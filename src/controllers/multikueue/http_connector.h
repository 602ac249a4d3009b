#pragma once

#include "controllers/multikueue/connector.h"
#include "net/event_loop.h"

namespace muster::controllers {

// A file is the administrator's, and may name plugins and other files. A Secret may not.
class HttpConnector final : public WorkerConnector {
 public:
  explicit HttpConnector(net::EventLoop& loop) : loop_(loop) {}

  Result<std::string> readFile(const std::string& path) override;
  Result<std::unique_ptr<kube::ApiServer>> connect(const api::KubeConfigLocation& where,
                                                   const std::string& kubeconfig) override;

 private:
  net::EventLoop& loop_;
};

}  // namespace muster::controllers
