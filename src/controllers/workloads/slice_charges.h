#pragma once

#include "api/workload.h"
#include "engine/types.h"

// A slice that replaces another asks the engine only for what it adds.
namespace muster::controllers {

// Takes what `current` holds off the demand, and keeps the rest to its flavors.
void askForDifference(engine::Demand& demand, const api::Workload& current);
// A slice shrinks in place, while its admission cannot change.
void chargeNoMoreThanCounted(api::Admission& admission, const api::Workload& slice);
// The admission of the whole of `next`, given that of the difference.
api::Admission wholeAdmission(api::Admission difference, const api::Workload& next,
                              const api::Workload& current);

}  // namespace muster::controllers
