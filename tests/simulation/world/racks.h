#pragma once

#include "tests/simulation/world/world.h"

namespace muster::simulation {

inline constexpr const char* kTopologyName = "racks";
inline constexpr const char* kRackLabel = "example.com/rack";
inline constexpr const char* kRequiredLevel = "kueue.x-k8s.io/podset-required-topology";

// The Topology, and two racks of Nodes for each flavor. One of the two takes the largest Job.
class Racks {
 public:
  Racks(World& world, const std::vector<std::string>& flavors);

  // A Node turns unready or is deleted, and another joins its rack later. Returns its name, or
  // nothing if all have failed.
  std::string failOne();

 private:
  void addNode(const std::string& flavor, const std::string& rack, std::int64_t gpus);

  World& world_;
  int nodesMade_ = 0;
};

}  // namespace muster::simulation
