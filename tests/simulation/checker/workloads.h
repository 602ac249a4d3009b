#pragma once

#include "tests/simulation/checker/quota_tree.h"
#include "tests/simulation/server/model_server.h"

// How the checker reads a stored Workload.
namespace muster::simulation {

const Json& admissionOf(const Object& workload);
// It has an admission, and is neither finished nor being deleted. It may be evicted.
bool holdsQuota(const Object& workload);
// Admitted with every check Ready, and not on the way out.
bool clearedToRun(const Object& workload);
// The pods that it still needs, before any partial admission.
std::int64_t podsNeeded(const Object& workload);
// What `count` of its pods ask for in one flavor, from their template.
Amounts requestOf(const Object& workload, const std::string& flavor, std::int64_t count);
// What an admission costs, from the pod template and not from the usage that it states.
Charge chargeOf(const Object& workload, const Json& admission);
std::int64_t admittedCount(const Json& admission);
std::string admittedFlavor(const Json& admission);

Uid jobUidOf(const Object& workload);
ObjectPtr workloadOf(const ModelServer& server, const Uid& job);
// Neither terminal nor past their grace, and also those that were orphaned.
std::vector<ObjectPtr> livePodsOf(const ModelServer& server, const Uid& job, Time now);

}  // namespace muster::simulation
