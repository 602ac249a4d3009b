#pragma once

#include "cli/command.h"

namespace muster::cli {

void declareSimulate(Command& root);

}  // namespace muster::cli
