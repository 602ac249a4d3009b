#pragma once

#include <vector>

#include "kube/session.h"
#include "sandbox/plan.h"

// A sandbox's workers are sandboxes of their own, in folders inside its folder.
namespace muster::sandbox {

inline constexpr int kMostWorkers = 5;

std::vector<Folder> workersOf(const Folder& manager);
// Also starts whatever has stopped in them.
Result<> bringWorkersUp(const Folder& manager, const Options& options);
Result<> takeWorkersDown(const Folder& manager);
// Gives the manager a Secret and a MultiKueueCluster for each, and the MultiKueueConfig `workers`.
// Returns once it is connected to all.
Result<> registerWorkers(kube::Session& session, const Folder& manager, const std::string& ns);

}  // namespace muster::sandbox
