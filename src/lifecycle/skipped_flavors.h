#pragma once

#include <map>
#include <string>

#include "lifecycle/draft.h"

// Flavors that a Workload goes without for a while, because it could not get their nodes.
namespace muster::lifecycle {

// Its message is the record, such as "spot until 2030-01-01T00:10:00Z, a100 until ...".
inline constexpr const char* kFlavorsSkipped = "FlavorsSkipped";

// Each with the end of its skip. It counts until `endSkips` has taken it off the record.
std::map<std::string, Time> skippedFlavors(const api::WorkloadStatus& status);

// For a check that asks for a retry. Returns whether it has a fallback, which replaces its pause.
bool fallBack(Draft& draft, const std::string& check);
void endSkips(Draft& draft);

}  // namespace muster::lifecycle
