#pragma once

#include <optional>

#include "controllers/workloads/surroundings.h"

// Whether a stored admission may stand; `claim.withdraw` says why not. To learn whether it fits,
// both may take the Workload out of the engine, so the caller must then tell the engine of it anew.
namespace muster::controllers {

// Clears it to start, or withdraws it.
void vetAdmission(Context& context, RunLog& runs, const api::Workload& workload, Claim& claim,
                  const Surroundings& around);

// The Workload as it must be charged if its job has restarted pods that it had given up, and
// otherwise nothing. If they no longer fit, the admission is withdrawn.
std::optional<api::Workload> vetRestartedPods(Context& context, const api::Workload& workload,
                                              Claim& claim, const Surroundings& around);

}  // namespace muster::controllers
