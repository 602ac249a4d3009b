#pragma once

#include "tests/simulation/world/world.h"

namespace muster::simulation {

inline constexpr const char* kCheckName = "budget";
inline constexpr const char* kCheckController = "check-ctrl";

// Another vendor's controller, which answers the admission check of each reserved Workload.
class CheckController {
 public:
  explicit CheckController(World& world);

  // Takes back one of its approvals.
  void changeItsMind();

 private:
  void sync(const Object& workload);
  void answer(const Object& workload, std::string_view state);

  World& world_;
  SyncQueue queue_;
  // Controllers write by server-side apply or by update, and own different fields afterwards.
  bool applies_;
};

}  // namespace muster::simulation
