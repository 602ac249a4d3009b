#pragma once

#include <functional>
#include <map>
#include <vector>

#include "capacity/autoscale/step.h"
#include "controllers/runtime/context.h"

namespace muster::controllers::autoscaler {

// Evicts pods through the eviction API, so that the server enforces their budgets.
class Evictor {
 public:
  Evictor(Context& context, std::function<void()> wake)
      : context_(context), wake_(std::move(wake)) {}

  // Replaces what was wanted before.
  void want(const std::vector<capacity::autoscale::Eviction>& evictions);

 private:
  enum class Stage { Resting, Queued, Sent };
  struct Attempt {
    Key pod;
    Stage stage = Stage::Resting;
    bool wanted = false;
    bool rested = true;
    net::Handle rest;
  };

  void send(const capacity::autoscale::Eviction& eviction);

  Context& context_;
  std::function<void()> wake_;
  std::map<Uid, Attempt> attempts_;
};

}  // namespace muster::controllers::autoscaler
