#pragma once

#include "engine/state.h"

// The moves of a Workload between waiting, claiming and holding. Each keeps every count and index
// right. Waking a tree is the caller's business unless a comment says otherwise.
namespace muster::engine {

// Puts a waiting Workload into its bucket. Its queue must be active.
void enterLine(State& state, WorkloadId id);
// Takes it out of its bucket, or ends its claim.
void leaveLine(State& state, WorkloadId id);
// Has the next `schedule` judge it afresh, and wakes those that it stood in the way of.
void refile(State& state, WorkloadId id);
void refileWaiting(State& state, LocalId local);

void startWaiting(State& state, WorkloadId id);
void stopWaiting(State& state, WorkloadId id);
void claim(State& state, WorkloadId id, std::shared_ptr<const Need> need, Assignment assignment);
// Adds to or takes from the two books that look ahead.
void promise(State& state, NodeId queue, const Usage& usage, int sign);

void hold(State& state, WorkloadId id, Holding holding);
// For a holding that keeps its queue, usage, seat and fate.
void restate(State& state, WorkloadId id, Holding next);
// Its nodes stay charged, since it is mostly held again at once. Otherwise the caller vacates them.
Holding release(State& state, WorkloadId id);

}  // namespace muster::engine
