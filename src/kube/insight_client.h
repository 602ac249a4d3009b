#pragma once

#include <string>
#include <string_view>

#include "api/insight.h"
#include "kube/session.h"

// Asks the running muster, through the API server and with the session's own rights.
namespace muster::kube {

// An EstimateList, of all namespaces if `ns` is empty.
Result<Json> fetchEstimates(Session& session, const std::string& ns);
// `subject` is KIND/NAME as kubectl takes it, or the name of a Workload.
Result<Json> fetchExplanation(Session& session, const std::string& ns, std::string_view subject);
// Like describe(), and says what to do where muster is not installed, too old or down.
std::string describeInsightFailure(const Reply& reply);

}  // namespace muster::kube
