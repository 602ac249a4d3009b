#pragma once

#include "tests/simulation/world/world.h"

namespace muster::simulation {

// On a pod template: the pod's program fails, and with it the Job.
inline constexpr const char* kFailsAnnotation = "example.com/fails";

// kube-controller-manager's Job controller. Its creates take time, so a pod can appear just after
// its Job was suspended or deleted. A failed Job ends before its pods do, as up to Kubernetes 1.30.
class JobController {
 public:
  explicit JobController(World& world);

 private:
  struct Pods {
    std::vector<ObjectPtr> active;
    std::int64_t ready = 0;
    std::int64_t terminating = 0;
    std::int64_t succeeded = 0;
    bool failed = false;
  };

  void sync(const Object& job);
  Pods podsOf(const Object& job) const;
  void createPods(const Object& job, std::int64_t count);
  void report(const Object& job, const Pods& pods, Json& status) const;
  void setCondition(Json& status, std::string_view type, bool holds) const;

  World& world_;
  SyncQueue queue_;
  std::set<Uid> creating_;
  int podsMade_ = 0;
};

}  // namespace muster::simulation
