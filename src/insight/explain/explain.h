#pragma once

#include "insight/explain/outlook.h"

namespace muster::insight::explain {

// The outlook must hold the subject's Workload as the subject has it.
Explanation explainSubject(Outlook& outlook, Subject subject);
// For each Workload of the namespace that has not finished, or with none of all.
std::vector<Row> listEstimates(Outlook& outlook, const std::string& ns);

}  // namespace muster::insight::explain
