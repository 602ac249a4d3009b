#pragma once

#include <unordered_map>

#include "controllers/control_plane.h"
#include "insight/explain/outlook.h"

namespace muster::controllers {

// What a replica remembers of Workloads that may since have been deleted: how long they ran, and
// the names of those that preempted. After a restart it knows the ones that are still stored.
class Chronicle {
 public:
  // Before the caches start. It must live for as long as they run.
  explicit Chronicle(Cluster& cluster);
  Chronicle(const Chronicle&) = delete;
  Chronicle& operator=(const Chronicle&) = delete;

  const insight::forecast::RunHistory& history() const { return history_; }
  // Absent unless its last preemptor has been deleted.
  std::optional<insight::explain::Party> formerPreemptorOf(const api::Workload& victim) const;

 private:
  struct Preemptor {
    int victims = 0;
    std::optional<insight::explain::Party> deleted;
  };

  void note(const api::Workload* before, const api::Workload* after);

  insight::forecast::RunHistory history_;
  // Only while a victim that names it exists.
  std::unordered_map<Uid, Preemptor> preemptors_;
};

// On the state thread, once the caches have synced. It copies the engine and pointers, no more.
insight::explain::Picture takePicture(ControlPlane& plane, const api::Config& config,
                                      const Chronicle& chronicle, Time now);

}  // namespace muster::controllers
