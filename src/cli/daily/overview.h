#pragma once

#include <string>

#include "cli/terminal.h"
#include "insight/audit/report.h"

namespace muster::cli {

// One screen about an audit's report. `ns` is empty for all namespaces.
std::string formatOverview(const insight::Report& report, const insight::Evidence& evidence,
                           const std::string& ns, const Terminal& terminal);

}  // namespace muster::cli
