#pragma once

#include "tests/simulation/world/world.h"

namespace muster::simulation {

// Deletion by owner: in the background, in the foreground, or not at all for orphans.
class GarbageCollector {
 public:
  explicit GarbageCollector(World& world);

 private:
  void sync(const Object& object);
  void orphanDependents(const Object& owner);
  bool isAbandoned(const Object& object) const;
  void dropFinalizer(const Object& object, std::string_view name);

  ModelServer& server_;
  SyncQueue queue_;
};

}  // namespace muster::simulation
