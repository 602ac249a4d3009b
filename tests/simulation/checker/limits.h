#pragma once

#include "tests/simulation/server/model_server.h"

// How the checker reads the times that backfill goes by.
namespace muster::simulation {

// For its next or present run. The ClusterQueue is null if it is gone.
std::optional<Duration> limitOf(const Object& workload, const Object* queue);
// When its limit ends a Workload that holds quota. The latest time there is if none does.
Time endOf(const ModelServer& server, const Object& holder);
// The start that its waiting reason states, if any.
std::optional<Time> reservedStartOf(const Object& workload);

}  // namespace muster::simulation
