#pragma once

#include "simulate/setup.h"
#include "simulate/trace.h"

namespace muster::simulate {

struct StoredWorkload {
  std::shared_ptr<const api::Workload> workload;
  // Of its job, or zero.
  std::int64_t activeDeadlineSeconds = 0;
};

struct StoredOptions {
  Time now;
  // All of them again from their creation, instead of the unfinished ones from now.
  bool replay = false;
  // The run time of one for which there is nothing to go on.
  std::optional<Duration> assumed;
};

// The Workloads come in the order of their arrival. One that has not finished gets the run time
// that a start estimate would give it.
Result<Trace> traceOfStored(const std::vector<StoredWorkload>& stored, const Setup& setup,
                            const StoredOptions& options);

}  // namespace muster::simulate
