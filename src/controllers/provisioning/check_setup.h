#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "controllers/provisioning/rules.h"
#include "controllers/runtime/context.h"
#include "lifecycle/advance.h"

// What an administrator has said about the admission checks that ask for nodes.
namespace muster::controllers {

bool asksForNodes(const api::AdmissionCheck& check);
Result<std::shared_ptr<const api::ProvisioningRequestConfig>> provisioningConfigOf(
    const api::AdmissionCheck& check, const Cluster& cluster);

// The Active condition of a check that muster answers. Absent for another controller's.
std::optional<api::Condition> activityOf(const api::AdmissionCheck& check, const Context& context);

// For each of the Workload's checks that would have it try other flavors after a failure.
std::vector<lifecycle::Fallback> fallbacksOf(const api::Workload& workload, const Context& context);

}  // namespace muster::controllers
