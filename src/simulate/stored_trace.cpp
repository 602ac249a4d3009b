#include "simulate/stored_trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/state.h"

namespace muster::simulate {
namespace {

namespace forecast = insight::forecast;

api::QueueRules rulesFor(const Setup& setup, const api::Workload& workload) {
  const auto local = setup.localQueues.find({workload.metadata.key.ns, workload.spec.queueName});
  if (local == setup.localQueues.end()) return {};
  const auto queue = setup.clusterQueues.find(local->second.spec.clusterQueue);
  if (queue == setup.clusterQueues.end()) return {};
  const auto rules = api::readQueueRules(queue->second.metadata);
  return rules ? *rules : api::QueueRules{};
}

// Nothing if it never ran.
std::optional<Duration> lastRunOf(const api::WorkloadStatus& status) {
  const auto* admitted = lifecycle::trueCondition(status, api::conditions::kAdmitted);
  if (admitted == nullptr) return std::nullopt;
  return lifecycle::trueCondition(status, api::conditions::kFinished)->lastTransitionTime -
         admitted->lastTransitionTime;
}

// Nothing if only a person or another controller can let it in.
std::optional<Time> entranceOf(const api::Workload& workload, const api::Config& config, Time now) {
  if (lifecycle::isReserved(workload.status)) return now;
  if (!lifecycle::isPending(workload)) return std::nullopt;
  if (!lifecycle::isHeld(workload, config, now)) return now;
  const auto& backOff = workload.status.requeueState;
  if (!backOff || !backOff->requeueAt) return std::nullopt;
  return std::max(*backOff->requeueAt, now);
}

}  // namespace

Result<Trace> traceOfStored(const std::vector<StoredWorkload>& stored, const Setup& setup,
                            const StoredOptions& options) {
  Trace trace{
      .source = fmt::format("{} of the cluster at {}", options.replay ? "replay" : "snapshot",
                            formatTime(options.now)),
      .resumes = !options.replay};
  forecast::RunHistory history;
  for (const StoredWorkload& each : stored) history.note(*each.workload);
  std::size_t unknown = 0;
  std::size_t held = 0;
  for (const auto& [workload, deadline] : stored) {
    const bool finished = lifecycle::isFinished(workload->status);
    std::optional<Duration> length = finished ? lastRunOf(workload->status) : std::nullopt;
    if (finished && (!options.replay || !length)) continue;
    const std::optional<Time> entrance = entranceOf(*workload, setup.config, options.now);
    if (!finished && !entrance) {
      ++held;
      continue;
    }
    if (!finished) {
      auto facts =
          forecast::runFactsOf(*workload, rulesFor(setup, *workload), deadline, options.now);
      length = forecast::estimateRunTime(facts, history).length;
      if (!length && options.assumed) length = facts.elapsed + *options.assumed;
      unknown += length ? 0 : 1;
    }
    Job job{.name = workload->metadata.key.name,
            .request = static_cast<std::uint32_t>(trace.requests.size()),
            .submit = options.replay ? workload->metadata.creationTimestamp : *entrance,
            .limit = workload->spec.maximumExecutionTimeSeconds};
    if (length) {
      job.seconds = static_cast<std::int32_t>(
          std::clamp<std::int64_t>(*length / std::chrono::seconds(1), 0, INT32_MAX));
    }
    trace.requests.push_back({.stored = workload});
    trace.jobs.push_back(std::move(job));
  }
  if (trace.jobs.empty()) {
    return Error{options.replay ? "the cluster has no Workloads to replay"
                                : "no Workload waits or runs; --replay plays the finished ones"};
  }
  std::ranges::stable_sort(trace.jobs, {}, &Job::submit);
  if (unknown > 0) {
    trace.notes.push_back(
        fmt::format("Workloads with no limit and no similar runs, which run for ever unless "
                    "--assume gives them "
                    "a time: {}",
                    unknown));
  }
  if (held > 0)
    trace.notes.push_back(fmt::format("inactive or gated Workloads left out: {}", held));
  return trace;
}

}  // namespace muster::simulate
