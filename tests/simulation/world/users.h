#pragma once

#include "tests/simulation/world/administrator.h"

namespace muster::simulation {

// People who submit Jobs and then meddle with them.
class Users {
 public:
  Users(World& world, const Administrator& administrator)
      : world_(world), timeline_(world.timeline), administrator_(administrator) {}

  void submit();
  void meddle();
  void reactivateAll();

 private:
  Json randomPodTemplate();
  void editJob(const Object& job);
  void setSuspended(const Object& job, bool suspended, const std::string& user);
  void setActive(const Object& workload, bool active);

  World& world_;
  Timeline& timeline_;
  const Administrator& administrator_;
  Key busiest_;
  int submitted_ = 0;
};

// This user's writes do not reach the webhook, as while it is not registered.
inline constexpr const char* kUnreviewedUser = "bypasser";

}  // namespace muster::simulation
