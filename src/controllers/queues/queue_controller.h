#pragma once

#include <memory>

#include "controllers/runtime/context.h"

namespace muster::controllers {

// Writes the status of ClusterQueues, LocalQueues and Cohorts from the engine, and keeps the
// finalizer on each quota object for as long as something uses it.
class QueueController {
 public:
  explicit QueueController(Context& context);
  ~QueueController();

  void reconcileWaiting();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::controllers
