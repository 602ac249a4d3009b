#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "api/workload.h"

// Arithmetic on the number of pods that a Workload is charged for.
namespace muster::lifecycle {

std::int32_t reclaimableIn(const std::vector<api::ReclaimablePod>& spare, std::string_view podSet);

// Makes an assignment one for `pods` pods. `podSetCount` stands in for a count that it lacks.
void resize(api::PodSetAssignment& assignment, std::int32_t podSetCount, std::int32_t pods);

}  // namespace muster::lifecycle
