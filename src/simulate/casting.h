#pragma once

#include "simulate/setup.h"
#include "simulate/trace.h"

namespace muster::simulate {

// A request of a trace, as one setup sees it.
struct Role {
  // The same for each of its jobs, but for what `entryOf` adds.
  engine::WorkloadEntry entry;
  // Empty if its LocalQueue is missing.
  std::string clusterQueue;
  // For each pod set.
  std::vector<double> gpusPerPod;
  double gpus = 0;
};

// One for each request. It fails if a job names a queue or a priority class that the setup lacks.
Result<std::vector<Role>> castRoles(const Setup& setup, const Trace& trace);

engine::WorkloadEntry entryOf(const Trace& trace, const std::vector<Role>& roles, std::size_t job);
double gpusHeld(const Role& role, const api::Admission& admission);

}  // namespace muster::simulate
