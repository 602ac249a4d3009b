#pragma once

#include "net/tls_server.h"
#include "survey/setup.h"

// `muster reclaim` for the page. Both block, and read the cluster anew, as the command does.
namespace muster::dashboard {

// `order` has the switches "idle" and "force". The answer is that of `muster reclaim -o json`.
net::ServerResponse planReclaim(const survey::AuditSetup& setup, const Json& order);
// `order` also has the confirmed "steps" of such a plan, all in the setup's namespace. One is
// skipped unless its Workload has the same UID and still calls for the same action.
net::ServerResponse carryOutReclaim(const survey::AuditSetup& setup, const Json& order);

}  // namespace muster::dashboard
