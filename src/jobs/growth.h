#pragma once

#include "jobs/job.h"

namespace muster::jobs {

// Whether an edit lets the job make pods that its admission does not pay for: more or costlier
// ones, ones off its flavors, or ones without the marks by which muster counts and gates them.
bool outgrows(const Job& job, const Job& old);

// Whether a start has marked any of its templates.
bool hasBeenStarted(const Job& job);

}  // namespace muster::jobs
