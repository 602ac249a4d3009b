#pragma once

#include "tests/simulation/server/model_server.h"
#include "tests/simulation/timeline.h"

namespace muster::simulation {

// Nodes that take one pod each. Any pod that selects a free one may get it, whatever its priority.
class PlainNodes {
 public:
  PlainNodes(Timeline& timeline, ModelServer& server);

  void boot(const std::string& name, const StringMap& labels = {});

 private:
  void schedule();

  Timeline& timeline_;
  ModelServer& server_;
};

bool isPlaceholder(const Object& pod);

}  // namespace muster::simulation
