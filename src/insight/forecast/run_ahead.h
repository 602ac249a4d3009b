#pragma once

#include <optional>

#include "engine/rehearsal.h"

namespace muster::insight::forecast {

// All that happens outside the engine while it runs ahead of the clock, and who hears of it.
class Script {
 public:
  virtual ~Script() = default;

  // How long a run takes if nothing stops it, or nothing if it goes on for ever.
  virtual std::optional<Duration> runTimeOf(const Key& workload) = 0;
  // For a Workload that is held at the outset: when it may be considered, if ever.
  virtual std::optional<Time> heldUntil(const Key& /*workload*/) { return std::nullopt; }
  // When the next Workload is submitted. Times must not fall.
  virtual std::optional<Time> nextArrival() { return std::nullopt; }
  virtual engine::WorkloadEntry takeArrival() { return {}; }

  // `end` is when its run time or its limit will end it.
  virtual void started(const engine::Admit& admit, Time now, std::optional<Time> end) = 0;
  // For each Workload that is there at the outset.
  virtual void found(const engine::Rehearsal::Member& /*member*/, std::optional<Time> /*end*/) {}
  virtual void preempted(const engine::Preempt& /*preempt*/, Time /*now*/) {}
  // The pods of a victim are gone. Its next run starts from the beginning.
  virtual void requeued(const Key& /*workload*/, Time /*now*/) {}
  virtual void ended(const Key& /*workload*/, Time /*now*/, bool /*byLimit*/) {}
  // Asked before the clock moves on to `next`.
  virtual bool goesOn(Time /*next*/) { return true; }
};

// Runs the engine from `now` until nothing more can happen or the script stops it, and returns the
// time that it has reached. Admission checks pass and pods are ready at once. The pods of a victim
// take `stopTime` to go.
Time runAhead(engine::Rehearsal& rehearsal, Time now, Script& script, Duration stopTime = {});

}  // namespace muster::insight::forecast
