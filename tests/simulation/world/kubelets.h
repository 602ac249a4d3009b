#pragma once

#include "tests/simulation/world/world.h"

namespace muster::simulation {

// The scheduler and the nodes: pods bind, start, end and stop, each at its own pace.
class Kubelets {
 public:
  explicit Kubelets(World& world);

  // Its pods lose readiness, are evicted, and then stay Terminating for ever.
  void kill(const std::string& node);
  // One of those that take the pods which are not pinned.
  void killNode();
  // Lets go on what the last phase held up.
  void onNewPhase();

 private:
  using Step = void (Kubelets::*)(const Object& pod);

  void after(Duration delay, const Object& pod, Step step);
  void bind(const Object& pod);
  void start(const Object& pod);
  void end(const Object& pod);
  void stop(const Object& pod);
  void setPhase(const Object& pod, std::string_view phase, bool ready);

  World& world_;
  std::vector<std::string> nodes_{"node-0", "node-1", "node-2"};
  std::set<std::string, std::less<>> dead_;
  std::vector<std::pair<Uid, Step>> heldUp_;
};

}  // namespace muster::simulation
