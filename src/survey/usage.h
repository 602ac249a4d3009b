#pragma once

#include "insight/usage/statement.h"
#include "insight/usage/summary.h"
#include "kube/session.h"

namespace muster::survey {

using Usage = insight::Statement;

// The days from `since` to `until`, both included, of one namespace or, if `ns` is empty, of all.
// It asks muster. While that is down, it reads the records, if the session's user may.
Result<Usage> readUsage(kube::Session& session, const std::string& ns, Time since, Time until);

// Where muster is installed, or its default namespace if the user may not know.
std::string installedNamespace(kube::Session& session);

}  // namespace muster::survey
