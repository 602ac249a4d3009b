#pragma once

#include "engine/state.h"

// Why a queue admits nothing, or refuses one Workload whatever is free.
namespace muster::engine {

// Objects can be stored while the webhook is away, so the engine checks them again.
QueueObject objectOf(const api::ClusterQueue& queue);
std::string problemOf(const api::Cohort& cohort);
std::string problemOf(const api::LocalQueue& queue);

// Blank for a ClusterQueue that does not exist.
Activity activityOf(const State& state, NodeId queue);
// Whether an admission check of an active queue asks for the flavor's nodes, or finds them in
// another cluster.
bool findsNodesLater(const State& state, const api::ClusterQueueSpec& spec,
                     const std::string& flavor);
Activity localActivityOf(const State& state, const Local& local);

// Absent if the Workload may join the line.
std::optional<WaitingReason> refusalOf(const State& state, const Workload& workload);

}  // namespace muster::engine
