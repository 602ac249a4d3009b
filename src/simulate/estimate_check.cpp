#include "simulate/estimate_check.h"

#include <boost/container_hash/hash.hpp>
#include <cmath>

#include "insight/forecast/starts.h"

namespace muster::simulate {
namespace {

// Each runs a copy of the engine ahead, so a long trace is sampled.
constexpr std::size_t kMostStartsAsked = 2000;

}  // namespace

EstimateCheck::EstimateCheck(const Setup& setup, const Trace& trace, const std::vector<Role>& roles)
    : trace_(trace), roles_(roles) {
  for (const auto& [name, queue] : setup.clusterQueues) {
    if (auto rules = api::readQueueRules(queue.metadata)) rules_[name] = *std::move(rules);
  }
}

insight::forecast::Likeness EstimateCheck::likenessOf(std::size_t job) const {
  const Job& given = trace_.jobs[job];
  const Request& request = trace_.requests[given.request];
  if (request.stored) return insight::forecast::likenessOf(*request.stored);
  const engine::WorkloadEntry& entry = roles_[given.request].entry;
  return insight::forecast::likenessOf(insight::forecast::Traits{
      .ns = entry.key.ns,
      .name = given.name,
      .localQueue = entry.localQueue,
      .sizeHash = boost::hash_value(std::tuple(
          request.pods, request.gpus, request.cpu.approximate(), request.memory.approximate()))});
}

insight::forecast::RunTime EstimateCheck::runTimeOf(std::size_t job, Duration elapsed) const {
  const Job& given = trace_.jobs[job];
  const auto known = rules_.find(roles_[given.request].clusterQueue);
  const auto limit =
      (known != rules_.end() ? known->second : api::QueueRules{}).runTimeLimit(given.limit);
  return estimateRunTime({.limit = limit, .likeness = likenessOf(job), .elapsed = elapsed},
                         history_);
}

void EstimateCheck::submitted(std::size_t job) {
  if (!trace_.jobs[job].seconds) return;
  ++errors_.runsAsked;
  const insight::forecast::RunTime guess = runTimeOf(job, {});
  if (guess.basis != insight::forecast::Basis::History) return;
  const double guessed = std::chrono::duration<double>(*guess.length).count();
  const double actual = *trace_.jobs[job].seconds;
  runErrors_.push_back(std::abs(guessed - actual));
  errors_.runsWithinDouble += guessed <= 2 * actual && actual <= 2 * guessed ? 1 : 0;
}

void EstimateCheck::waits(std::size_t job, const Key& key, const engine::Engine& engine, Time now,
                          const Lookup& lookup) {
  if (job % (trace_.jobs.size() / kMostStartsAsked + 1) != 0) return;
  ++errors_.startsAsked;
  const auto runTime = [&](const Key& workload) {
    const auto [other, elapsed] = lookup(workload);
    return runTimeOf(other, elapsed);
  };
  const auto estimates =
      insight::forecast::estimateStarts(engine, now, {.runTimeOf = runTime, .only = key});
  if (const std::optional<Time> start = estimates.at(key).start) estimated_[job] = *start;
}

void EstimateCheck::started(std::size_t job, Time now) {
  const auto estimate = estimated_.extract(job);
  if (!estimate) return;
  startErrors_.push_back(std::abs(std::chrono::duration<double>(now - estimate.mapped()).count()));
  waits_.push_back(std::chrono::duration<double>(now - trace_.jobs[job].submit).count());
}

void EstimateCheck::finished(std::size_t job) {
  if (const auto& seconds = trace_.jobs[job].seconds) {
    history_.record(likenessOf(job), std::chrono::seconds(*seconds));
  }
}

EstimateErrors EstimateCheck::errors() {
  errors_.startErrors = spreadOf(startErrors_);
  errors_.waits = spreadOf(waits_);
  errors_.runErrors = spreadOf(runErrors_);
  return errors_;
}

}  // namespace muster::simulate
