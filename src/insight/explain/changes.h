#pragma once

#include "insight/explain/outlook.h"

namespace muster::insight::explain {

// Changes of which each alone would let a waiting Workload in now, its owner's first. Each has been
// tried on a copy of the engine. They are the smallest of their kind, or in a cluster of many
// thousand Workloads the smallest that a few tries find.
std::vector<Change> changesThatAdmit(Outlook& outlook, const api::Workload& workload,
                                     const engine::Diagnosis& diagnosis);

}  // namespace muster::insight::explain
