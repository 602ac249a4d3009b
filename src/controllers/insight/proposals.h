#pragma once

#include "controllers/cluster.h"
#include "insight/explain/outlook.h"

namespace muster::controllers {

struct Proposals {
  // In the order of the manifests. The pods of a group are one.
  std::vector<insight::explain::Proposal> jobs;
  std::vector<std::string> warnings;
};

// Takes manifests the way that the webhook and the controllers would, up to the Workloads that they
// would get. It changes nothing. An error names a manifest that the API server would not take.
Result<Proposals> propose(const Cluster& cluster, const api::Config& config, const std::string& ns,
                          JsonArray manifests, Time now);

}  // namespace muster::controllers
