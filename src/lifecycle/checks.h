#pragma once

#include "lifecycle/draft.h"

// Admission checks, which outside controllers answer.
namespace muster::lifecycle {

// Lists the checks that apply. Those of an admitted Workload stay as they are.
void listChecks(Draft& draft);
// Acts on a check that asks for a retry or rejects the Workload.
void obeyChecks(Draft& draft);
void resetChecks(Draft& draft);

}  // namespace muster::lifecycle
