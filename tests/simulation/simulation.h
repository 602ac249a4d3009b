#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>

#include "tests/simulation/checker/violation.h"
#include "tests/simulation/faults/connection.h"

namespace muster::simulation {

// From this seed on, the flavors have a topology.
inline constexpr std::uint64_t kFirstSeedWithRacks = 1'000'001;
// From this one on, queues have backfill and Jobs have limits. Only even seeds have a topology.
inline constexpr std::uint64_t kFirstSeedWithBackfill = 2'000'001;

struct Options {
  std::uint64_t seed = 1;
  // Gets a line for each change and each fault. The run is the same without it.
  std::ostream* trace = nullptr;
  Tampering tampering;
  // muster records usage. No write or watch is then late, since that moves the count by as much.
  bool accounts = false;
};

// How often each thing happened, such as "evicted: Preempted".
using Tally = std::map<std::string, std::uint64_t>;

struct Report {
  // The first violation, which ends the run.
  Finding finding;
  Tally tally;
  // How the usage records differ from what was held, or empty.
  std::string miscount;
};

// Runs muster through a storm of faults in a random cluster, lets it come to rest, restarts it, and
// lets every Job finish.
Report simulate(const Options& options);

}  // namespace muster::simulation
