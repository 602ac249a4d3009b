#pragma once

#include "capacity/autoscale/round.h"

// How a machine goes: its node is tainted and drained, the Machine is marked, and only then do the
// replicas fall. Each stage shows in the cluster, so a new leader goes on from there or undoes it.
namespace muster::capacity::autoscale {

// Sets `leaving` on the members whose removal has begun and still makes sense.
void resumeRemovals(Round& round, Group& group);
// Takes the next stage for each member that is leaving, and undoes what was begun for any other.
void advanceRemovals(Round& round);

}  // namespace muster::capacity::autoscale
