#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/resource.h"
#include "jobs/job.h"

// What a job says through its labels and annotations.
namespace muster::jobs {

// The name that Kueue gives the job's Workload, so that either can adopt the other's.
std::string generatedWorkloadName(const Job& job);
// `extra` tells apart several Workloads of one job.
std::string generatedWorkloadName(const api::Resource& kind, std::string_view name, const Uid& uid,
                                  std::string_view extra = {});
// The name of a Workload that someone made for the job beforehand, or empty.
std::string_view prebuiltWorkloadName(const api::ObjectMeta& metadata);
// `muster adopt` puts it on what it brings under quota while that runs.
inline constexpr const char* kAdopted = "muster.dev/adopted";
// Whether the job takes the Workload of its key, should that exist with no controller.
bool claimsWorkload(const api::ObjectMeta& metadata);
// The prebuilt name, or else the generated one.
Key workloadKeyOf(const Job& job);
std::optional<std::int32_t> maximumExecutionTime(const api::ObjectMeta& metadata);

std::string lowerCase(std::string_view text);
// Decimal digits and nothing else, within int32.
std::optional<std::int32_t> parseCount(std::string_view text);
// The spellings of Go's strconv.ParseBool.
std::optional<bool> parseFlag(std::string_view text);
}  // namespace muster::jobs
