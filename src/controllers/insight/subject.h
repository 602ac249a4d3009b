#pragma once

#include <string>
#include <string_view>

#include "controllers/cluster.h"
#include "insight/explain/explanation.h"

namespace muster::controllers {

// Finds the Workload behind an object. `kind` is spelled in any way that kubectl takes, and is
// empty to take a Workload of that name, else a job, else a pod. An error says that there is no
// such object.
Result<insight::explain::Subject> findSubject(const Cluster& cluster, const api::Config& config,
                                              std::string_view kind, const Key& key, Time now);

// Why muster leaves a job with no queue, or in a namespace that it does not manage, alone. Empty
// if it queues it.
std::string whyUnqueued(const Cluster& cluster, const api::Config& config,
                        const api::ObjectMeta& job);

}  // namespace muster::controllers
