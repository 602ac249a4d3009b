#pragma once

#include <span>
#include <string>

#include "insight/audit/activity.h"
#include "promql/sample.h"

namespace muster::insight {

// Hours of samples of every GPU take longer than the questions that the usual time-out is for.
inline constexpr Duration kActivityTimeout = std::chrono::minutes(1);

// One question about every GPU of the cluster.
std::string activityQuery(Duration window);
// `warnings` are those that came with the answer, which may then be partial.
Activity activityOf(std::span<const promql::Sample> answer, std::span<const std::string> warnings,
                    Duration window);

}  // namespace muster::insight
