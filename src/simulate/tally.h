#pragma once

#include "simulate/casting.h"
#include "simulate/results.h"

namespace muster::simulate {

// What happened to one job.
struct Fate {
  // Of its present wait or run.
  Time since;
  Duration waited{};
  float held = 0;
  float gpuHoursLost = 0;
  std::uint32_t preemptions = 0;
  bool started = false;
  // It held quota from the outset, so its wait is not of the simulation's making.
  bool found = false;
  bool stoppedByLimit = false;
};

// A change in the GPUs that a job holds and waits for.
struct Shift {
  Time at;
  std::uint32_t job = 0;
  float held = 0;
  float waiting = 0;
};

// Fills in the run's figures. Its period must be set, and the shifts in order.
void tally(const Setup& setup, const Trace& trace, const std::vector<Role>& roles,
           const std::vector<Fate>& fates, const std::vector<Shift>& shifts, double largeGpus,
           Run& run);

}  // namespace muster::simulate
