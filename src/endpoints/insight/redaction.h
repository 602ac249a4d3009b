#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "endpoints/reports.h"
#include "insight/explain/explanation.h"

namespace muster::endpoints {

using SharedRequest = std::shared_ptr<const net::ServerRequest>;

// Writes explanations out with names only from the namespaces in which the caller may list
// Workloads. One that cannot be asked about counts as closed. Safe on any thread.
void redactFor(const SharedRequest& caller, Reports& reports,
               std::vector<insight::explain::Explanation> explanations,
               std::function<void(JsonArray)> done);

}  // namespace muster::endpoints
