#pragma once

#include "controllers/runtime/whole_objects.h"
#include "multikueue/copies.h"
#include "multikueue/plan.h"

// The objects on the manager that a Workload takes to a worker.
namespace muster::controllers {

// A job, a pod or a parent. It lasts for one pass.
struct Original {
  const api::Resource& kind;
  const api::ObjectMeta& metadata;
  bool ended = false;
  // Its status may now follow its copy's.
  bool follows = false;
  // Its status may still tell of a run that is over.
  bool outdated = false;
  // As WholeObjects::get.
  std::function<const Json*(WholeObjects&, WorkQueue&)> whole;
  std::function<Json(const Json& whole, const multikueue::Sender&)> copy;
  // Takes a newer version into its cache. It may be kept.
  std::function<void(const Json&)> observe;
};

multikueue::Subject subjectOf(const Context& context, const api::Workload& workload);
// The Workload's subject must have a kind.
std::vector<Original> originalsOf(const Context& context, const api::Workload& workload);

}  // namespace muster::controllers
