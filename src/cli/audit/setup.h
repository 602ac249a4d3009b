#pragma once

#include "cli/audit/commands.h"
#include "survey/setup.h"
#include "survey/surveyor.h"

namespace muster::cli {

using survey::AuditSetup;
using survey::ClusterSurveyor;
using survey::Survey;

void printWarnings(const std::vector<std::string>& warnings);

// Runs `work`, unless the input is bad or the cluster cannot be reached.
Outcome withAuditSetup(
    const AuditArguments& arguments,
    const std::function<Outcome(const AuditArguments&, const AuditSetup&)>& work);
// For a server that acts for others: the session has no credentials, and none is read from a file.
Result<AuditSetup> anonymousAuditSetup(const AuditArguments& arguments);

}  // namespace muster::cli
