#pragma once

#include <vector>

#include "api/config.h"
#include "jobs/adapter.h"

namespace muster::jobs {

// Every kind that muster can queue. The adapters live as long as the program.
const std::vector<const Adapter*>& allAdapters();
std::vector<const Adapter*> enabledAdapters(const api::Config& config);

}  // namespace muster::jobs
