#pragma once

#include <set>

#include "tests/simulation/checker/violation.h"
#include "tests/simulation/server/model_server.h"

// What must hold once faults have stopped and nothing changes any more.
namespace muster::simulation {

Finding checkRunningJobs(const ModelServer& server, Time now);
Finding checkWaitingWorkloads(const ModelServer& server, Time now);
// Whether Workloads of one priority and one second compete to be the head of a queue with
// StrictFIFO or backfill. Only the leader that saw them arrive knows their order.
bool hasTiedHeads(const ModelServer& server);
// Those whose waiting reason says that they take no victim twice. Only their leader knows which.
std::set<Uid> spentPreemptors(const ModelServer& server);
std::set<Uid> preemptorsSince(const ModelServer& server, Revision revision);
Finding checkLedger(const ModelServer& server, Time now);
// But for the Lease and the wording of waiting reasons, which a new leader works out afresh.
Finding checkUnchangedSince(const ModelServer& server, Revision revision);
// For the end of a run, when there has been quota and time for all.
Finding checkAllCompleted(const ModelServer& server);

}  // namespace muster::simulation
