#pragma once

#include <string>
#include <string_view>

#include "engine/inquiry.h"

// The sentences of an explanation.
namespace muster::insight::explain {

std::string capitalized(std::string text);

const char* nameOf(engine::Diagnosis::Constraint constraint);
std::string describe(const engine::Diagnosis& diagnosis, const Key& workload,
                     const std::string& clusterQueue);
// Why it was preempted, from the reason of the condition Preempted.
std::string describePreemption(std::string_view reason);

}  // namespace muster::insight::explain
