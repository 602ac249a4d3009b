#pragma once

#include "cli/command.h"

namespace muster::cli {

void declareDashboard(Command& root);

}  // namespace muster::cli
