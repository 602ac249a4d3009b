#pragma once

#include <string>
#include <vector>

#include "api/config.h"
#include "jobs/adapter.h"

namespace muster::jobs {

// The built-in kinds that are held by suspending them.
const std::vector<const Adapter*>& allAdapters();
// Those that the configuration lists, and the user's own kinds. They outlive the caller.
std::vector<const Adapter*> enabledAdapters(const api::Config& config);
// Every kind that muster queues: those with an adapter, and those whose pods it gates.
std::vector<api::Resource> enabledKinds(const api::Config& config);

// Both as apiVersion/Kind. The kinds that their own controllers queue:
std::vector<std::string> externalKinds(const api::Config& config);
// Those and the kinds with an adapter. What such an object controls is part of it.
std::vector<std::string> ownerKinds(const api::Config& config);

}  // namespace muster::jobs
