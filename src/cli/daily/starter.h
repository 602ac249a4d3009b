#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/node.h"
#include "gpu/accelerators.h"

namespace muster::cli {

struct StarterNames {
  // Of the ClusterQueue and of each LocalQueue.
  std::string queue;
  std::vector<std::string> namespaces;
};

// A flavor for each model of accelerator and one for the other nodes, a Topology if the labels show
// one, and a ClusterQueue whose quota is all that the nodes offer, with its LocalQueues.
Result<std::vector<Json>> starterObjects(std::span<const api::Node> nodes,
                                         const gpu::Accelerators& accelerators,
                                         const StarterNames& names);

}  // namespace muster::cli
