#pragma once

#include "lifecycle/draft.h"

// Admission checks, which outside controllers answer.
namespace muster::lifecycle {

// Lists the checks that apply. Those of an admitted Workload stay as they are.
void listChecks(Draft& draft);
// Stores what muster's own checks say, unless a retry or a rejection is already on its way.
void takeAnswers(Draft& draft);
// Acts on a check that asks for a retry or rejects the Workload.
void obeyChecks(Draft& draft);
void resetChecks(Draft& draft);

}  // namespace muster::lifecycle
