#pragma once

#include <string>

#include "base/json.h"
#include "base/time.h"

namespace muster::sandbox {

// A simulated machine, as its kubelet registers it.
Json makeNode(const std::string& name, int gpus);
// Labels it with block bN and rack rN.
void putInRack(Json& node, int block, int rack);

// Whether an annotation says that the node's kubelet has died.
bool isDead(const Json& node);

// Merge patches, each null if nothing needs to change. They make a live node Ready, and mark a dead
// one as the node life cycle controller would.
struct NodeStep {
  Json status;
  Json spec;
};

NodeStep stepNode(const Json& node, Time now);

}  // namespace muster::sandbox
