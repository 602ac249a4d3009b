#pragma once

#include <optional>

#include "controllers/multikueue/connector.h"
#include "kube/cache.h"

namespace muster::controllers {

// The kubeconfig that a MultiKueueCluster names.
class KubeconfigSource {
 public:
  // A Secret lies in `ns`, and `changed` hears of it. A file must be asked for again.
  KubeconfigSource(net::Scheduler& scheduler, kube::ApiServer& home, const std::string& ns,
                   WorkerConnector& connector, api::ClusterSource source,
                   const std::function<void()>& changed);

  const api::ClusterSource& source() const { return source_; }
  // Absent until the Secret has been listed.
  std::optional<Result<std::string>> read() const;

 private:
  WorkerConnector& connector_;
  api::ClusterSource source_;
  Key secretKey_;
  // Holds the one Secret's kubeconfig, in base64.
  std::optional<kube::Cache<std::string>> secret_;
};

}  // namespace muster::controllers
