#pragma once

#include "simulate/casting.h"
#include "simulate/results.h"

namespace muster::simulate {

// Makes the estimates that `muster explain` would have given during a simulation, from nothing but
// what was known at the time, and compares them with what then happens.
class EstimateCheck {
 public:
  // Gives a Workload's job, and for how long it has been running.
  using Lookup = std::function<std::pair<std::size_t, Duration>(const Key&)>;

  EstimateCheck(const Setup& setup, const Trace& trace, const std::vector<Role>& roles);

  void submitted(std::size_t job);
  // It has just been submitted, and has not started.
  void waits(std::size_t job, const Key& key, const engine::Engine& engine, Time now,
             const Lookup& lookup);
  void started(std::size_t job, Time now);
  void finished(std::size_t job);
  EstimateErrors errors();

 private:
  insight::forecast::Likeness likenessOf(std::size_t job) const;
  insight::forecast::RunTime runTimeOf(std::size_t job, Duration elapsed) const;

  const Trace& trace_;
  const std::vector<Role>& roles_;
  std::map<std::string, api::QueueRules> rules_;
  insight::forecast::RunHistory history_;
  std::map<std::size_t, Time> estimated_;
  EstimateErrors errors_;
  std::vector<double> startErrors_;
  std::vector<double> waits_;
  std::vector<double> runErrors_;
};

}  // namespace muster::simulate
