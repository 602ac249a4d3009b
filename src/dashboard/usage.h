#pragma once

#include "net/tls_server.h"
#include "survey/setup.h"

namespace muster::dashboard {

// `muster usage` for the page, which blocks. `question` has "days", and "by" for one dimension.
// The answer has the lines of each day, and the budgets.
net::ServerResponse answerUsage(const survey::AuditSetup& setup, const Json& question);

}  // namespace muster::dashboard
