#pragma once

#include "simulate/results.h"
#include "simulate/setup.h"
#include "simulate/trace.h"

namespace muster::simulate {

struct Options {
  // How long the pods of a victim take to go.
  Duration stopTime{};
  // A job with this many GPUs counts as large.
  double largeGpus = 8;
  bool checkEstimates = false;
  // Called now and then with the number of jobs that have started. May be left empty.
  std::function<void(std::size_t)> progress;
};

// Runs the engine over the trace. The setup must be complete.
Result<Run> play(const Setup& setup, const Trace& trace, const Options& options);

}  // namespace muster::simulate
