#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/world/world.h"

namespace muster::simulation {

// OpenShift's machine controllers, and the hardware behind them.
class Cloud {
 public:
  explicit Cloud(World& world);

  // So many of the coming machines may fail.
  void allowFailures(int count) { failuresLeft_ = count; }
  int made() const { return made_; }
  int failed() const { return failed_; }

 private:
  void resize(const Object& set);
  void boot(const Key& machine);

  World& world_;
  SyncQueue sets_;
  int failuresLeft_ = 0;
  int made_ = 0;
  int failed_ = 0;
};

}  // namespace muster::simulation
