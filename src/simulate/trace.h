#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "insight/forecast/run_times.h"

namespace muster::simulate {

// A simulation keeps about 200 bytes for each.
inline constexpr std::size_t kMostJobs = 5'000'000;

// What many jobs of a trace have in common.
struct Request {
  // Either may be empty where the setup leaves no choice. The queue is of either kind.
  std::string ns;
  std::string queue;
  // A number, the name of a WorkloadPriorityClass, or empty.
  std::string priority;
  // The topology level that its pods must share, or empty.
  std::string topology;
  std::int32_t pods = 1;
  // For each pod.
  std::int64_t gpus = 0;
  Quantity cpu;
  Quantity memory;
  // If set, it is this Workload of a cluster, and the rest is unused.
  std::shared_ptr<const api::Workload> stored;

  auto operator<=>(const Request&) const = default;
};

struct Job {
  std::string name;
  std::uint32_t request = 0;
  // In the file, or zero.
  std::uint32_t row = 0;
  Time submit;
  // Without one, it runs until its limit or for ever.
  std::optional<std::int32_t> seconds;
  std::optional<std::int32_t> limit;
};

struct Trace {
  // Where it comes from, for a reader.
  std::string source;
  std::vector<Request> requests;
  // By the time of submission, and never empty.
  std::vector<Job> jobs;
  std::vector<std::string> notes;

  // The rest is for the Workloads of a cluster.
  // They go on from where they are, instead of starting over.
  bool resumes = false;
  std::function<engine::Demand(const api::Config&, const api::Workload&)> demandOf;
  // Tells the engine of the pods that are on the nodes. May be left empty.
  std::function<void(engine::Engine&)> addPods;
};

}  // namespace muster::simulate
