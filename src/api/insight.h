#pragma once

#include <string>

#include "api/resource.h"

// The aggregated API that says why a Workload waits and when it should start.
namespace muster::api::insight {

inline constexpr const char* kGroup = "insight.muster.dev";
inline constexpr const char* kVersion = "v1alpha1";

// Listed: one for each Workload that has not finished.
inline const Resource kEstimates{kGroup, kVersion, "Estimate", "estimates", true};
// Got by a Workload's name, or by KIND:NAME. No object's own name can hold the separator.
inline const Resource kExplanations{kGroup, kVersion, "Explanation", "explanations", true};
inline constexpr char kKindSeparator = ':';
// Created from the manifests of jobs, and never stored. The answer is a list of explanations.
inline const Resource kPreviews{kGroup, kVersion, "Preview", "previews", true};

}  // namespace muster::api::insight
