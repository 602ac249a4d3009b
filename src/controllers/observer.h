#pragma once

#include "api/workload.h"
#include "base/time.h"
#include "engine/types.h"

namespace muster::controllers {

// Hears what the leader does, on the thread that owns the state. It must not change anything.
class Observer {
 public:
  virtual ~Observer() = default;

  // A stored Workload changed. The missing side of an add or a delete is null.
  virtual void workloadChanged(const api::Workload* before, const api::Workload* after) = 0;
  virtual void scheduled(const engine::Decisions& decisions, Duration took) = 0;
};

}  // namespace muster::controllers
