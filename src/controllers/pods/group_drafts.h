#pragma once

#include "controllers/runtime/whole_objects.h"
#include "jobs/gated/standing.h"

namespace muster::controllers {

// The Workload that a group asks for. The templates must be read from the server first: meanwhile
// it returns nothing, and queues `waiter` when there is news.
std::optional<Json> draftGroupWorkload(Context& context, WholeObjects& whole,
                                       const jobs::gated::Group& group,
                                       const jobs::gated::Blueprint& blueprint,
                                       const jobs::Priority& priority, WorkQueue& queue,
                                       const Key& waiter);

}  // namespace muster::controllers
