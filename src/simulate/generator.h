#pragma once

#include "simulate/setup.h"
#include "simulate/trace.h"

namespace muster::simulate {

struct Recipe {
  std::size_t jobs = 0;
  std::uint64_t seed = 1;
  // The GPU time that is submitted, as a part of what the quota offers.
  double load = 0.9;
};

// Jobs for each ClusterQueue, in proportion to its GPUs. Equal input gives an equal trace.
Result<Trace> generateTrace(const Setup& setup, const Recipe& recipe);

}  // namespace muster::simulate
