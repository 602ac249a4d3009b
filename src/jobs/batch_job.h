#pragma once

#include "jobs/adapter.h"

namespace muster::jobs {

// The adapter for batch/v1 Job.
const Adapter& batchJob();

}  // namespace muster::jobs
