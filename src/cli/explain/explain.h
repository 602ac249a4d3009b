#pragma once

#include <string>

#include "base/json.h"
#include "cli/command.h"

namespace muster::cli {

void declareExplain(Command& root);

// An Explanation of insight.muster.dev, for a person. Its times are told from its own `asOf`.
std::string formatExplanation(const Json& explanation);

}  // namespace muster::cli
