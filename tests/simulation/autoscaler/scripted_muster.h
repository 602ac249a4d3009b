#pragma once

#include <deque>
#include <functional>
#include <ostream>
#include <vector>

#include "tests/simulation/replica.h"

namespace muster::simulation {

struct ScalingScript {
  std::uint64_t seed = 1;
  bool stormy = true;
  // muster is killed as soon as it has sent this many writes.
  int crashAfter = 0;
  // Changes muster's traffic, as a bug would.
  std::function<void(kube::Request&)> bug;
};

// Those that MUSTER_SEED and MUSTER_SEEDS choose, or else this many.
std::vector<std::uint64_t> chosenSeeds(std::uint64_t usual);
// Null unless MUSTER_SEED is set.
std::ostream* traceOfChosenSeed();

// A muster that suffers what a script says, and is started again whenever it dies.
class ScriptedMuster {
 public:
  ScriptedMuster(Timeline& timeline, ModelServer& server, ScalingScript given);

  void start();
  // Lets time pass until `done`, or says that it never was.
  bool await(const std::function<bool()>& done);
  int writes() const { return writes_; }

  const ScalingScript script;
  api::Config config = api::defaultConfig();

 private:
  void beginLife();

  Timeline& timeline_;
  ModelServer& server_;
  Weather weather_;
  int writes_ = 0;
  std::deque<Replica> lives_;
};

}  // namespace muster::simulation
