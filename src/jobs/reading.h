#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "jobs/job.h"

// Lenient readers of what jobs of many kinds have in common.
namespace muster::jobs {

// Within 0 and the largest int32.
std::int32_t int32Or(const Json& json, std::int64_t otherwise);
std::int32_t product(std::int32_t left, std::int32_t right);
// Where a Job, a RayJob or one of Kubeflow's has it. Zero if there is none.
std::int32_t activeDeadlineOf(const Json& spec);

// Null unless the status has that condition and it is True.
const Json* holdingCondition(const Json& status, std::string_view type);
std::optional<Ending> endingOf(const Json& status, std::string_view succeeded,
                               std::string_view failed);

}  // namespace muster::jobs
