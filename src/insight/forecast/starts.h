#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>

#include "engine/engine.h"
#include "insight/forecast/run_times.h"

namespace muster::insight::forecast {

struct StartEstimate {
  // For a Workload that holds quota, when it was admitted. Absent if no start is in sight.
  std::optional<Time> start;
  std::optional<Time> end;
  // The weakest basis among the runs of its rivals that end before it starts. Absent if none need
  // to, and Unknown if there is no start.
  std::optional<Basis> basis;
  // The victims of its first start.
  std::vector<Key> preempts;
  // Absent unless it has run.
  std::optional<RunTime> runTime;
  // Equal for Workloads that compete for quota or nodes.
  std::uint32_t rivals = 0;
};

struct StartQuestion {
  // Asked at most once for each Workload. One of unknown length is taken to run for ever.
  std::function<RunTime(const Key&)> runTimeOf;
  // When a Workload that is backing off comes back. If left empty, none does.
  std::function<std::optional<Time>(const Key&)> heldUntil;
  // If set, only this Workload's rivals start, and the run ends once it has started itself.
  std::optional<Key> only;
  // Bounds the work. Starts that lie beyond stay unknown.
  std::size_t mostSteps = 1'000'000;
  // The same by the caller's clock. May be left empty.
  std::function<bool()> outOfTime;
};

using StartEstimates = boost::unordered_flat_map<Key, StartEstimate, std::hash<Key>>;

// For every Workload in the engine, if nothing more is submitted.
StartEstimates estimateStarts(engine::Engine engine, Time now, const StartQuestion& question);

}  // namespace muster::insight::forecast
