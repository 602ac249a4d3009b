#pragma once

#include "api/config.h"
#include "base/result.h"
#include "kube/kubeconfig.h"

namespace muster::cli::shadow {

struct Options {
  Duration patience;
  // One object on each line, in place of sentences.
  bool json = false;
};

// Prints each difference from the controller that runs the queues, until SIGTERM or SIGINT.
Result<> runShadow(const kube::ClusterAccess& access, const api::Config& config,
                   const Options& options);

}  // namespace muster::cli::shadow
