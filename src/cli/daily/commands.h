#pragma once

#include "cli/command.h"

// The commands of everyday work with queues.
namespace muster::cli {

void declareStatus(Command& root);
void declareList(Command& root);
// Also `resume`.
void declareStop(Command& root);
void declareUsage(Command& root);
void declareInit(Command& root);

}  // namespace muster::cli
