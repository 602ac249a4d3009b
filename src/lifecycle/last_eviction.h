#pragma once

#include <optional>
#include <string>

#include "lifecycle/draft.h"

// What a Workload remembers of its latest eviction, for longer than events last.
namespace muster::lifecycle {

// A copy of the condition Evicted, whose time and reason a new reservation overwrites.
inline constexpr const char* kLastEviction = "LastEviction";

struct PastEviction {
  // Unknown if Kueue admitted it again.
  std::optional<Time> time;
  std::string reason;
  std::string message;
  // Set if it was preempted.
  std::optional<Preemption> preemption;
};

std::optional<PastEviction> lastEviction(const api::WorkloadStatus& status);
// Call it before Evicted turns False.
void rememberEviction(Draft& draft);
// The message of the conditions Evicted and Preempted, from which it can be read back.
std::string describePreemption(const Preemption& by);

}  // namespace muster::lifecycle
