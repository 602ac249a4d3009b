#pragma once

#include "multikueue/remote.h"

// What passes between an object on the manager and its copy while that runs.
namespace muster::multikueue {

// The status that the manager's job or pod should have. `local` is the one that it has.
Json mirroredStatus(const Json& local, const Remote& remote);
// The same once its run is over and nothing has ended, so that it claims no pods.
Json stoppedStatus(const api::Resource& kind, const Json& local);
// The fields whose edits reach the copy, in the shape of the object.
Json forwardedFields(const api::Resource& kind, const Json& object);
// The merge patch that gives a Workload's copy its priority, or null if none is due.
Json priorityPatch(const api::Workload& workload, const api::Workload& copy);

}  // namespace muster::multikueue
