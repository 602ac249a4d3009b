#pragma once

#include "tests/simulation/checker/violation.h"
#include "tests/simulation/server/model_server.h"

// What must hold of placement by topology. The simulated scheduler binds a pinned pod without
// looking, so a fault of muster's shows on the node.
namespace muster::simulation {

// For a change that may have bound a pod.
Finding checkBinding(const ModelServer& server, const Change& change, Time now);
// At rest: each pod of a running Job is on a Ready node that its Workload names.
Finding checkPlacedJobs(const ModelServer& server, Time now);
// Whether the flavor's Ready nodes take that many of the Workload's pods beside all placements.
// True for a flavor with no topology.
bool nodesHaveRoom(const ModelServer& server, const Object& workload, const std::string& flavor,
                   std::int64_t count);
// Whether the second admission is the first on other nodes.
bool isRelocation(Json before, Json after);

}  // namespace muster::simulation
