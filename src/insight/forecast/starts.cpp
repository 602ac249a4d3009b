#include "insight/forecast/starts.h"

#include <algorithm>
#include <map>

#include "engine/inquiry.h"
#include "insight/forecast/run_ahead.h"

namespace muster::insight::forecast {
namespace {

constexpr std::size_t kStepsPerLookAtClock = 32;

class StartScript : public Script {
 public:
  StartScript(engine::Engine engine, Time now, const StartQuestion& question)
      : question_(question), now_(now), rehearsal_(std::move(engine)) {}

  std::optional<Duration> runTimeOf(const Key& workload) override {
    std::optional<RunTime>& runTime = estimates_[workload].runTime;
    if (!runTime) runTime = question_.runTimeOf(workload);
    return runTime->length;
  }

  std::optional<Time> heldUntil(const Key& workload) override {
    return question_.heldUntil ? question_.heldUntil(workload) : std::nullopt;
  }

  void found(const engine::Rehearsal::Member& member, std::optional<Time> end) override {
    using enum engine::Rehearsal::Stage;
    const bool waits = member.stage == Waiting || member.stage == Held;
    // It holds nothing, and nothing that it could get is of use to the one asked about.
    if (waits && onlyRivals_ && member.rivals != *onlyRivals_) return rehearsal_.end(member.key);
    StartEstimate& estimate = estimates_[member.key];
    estimate.end = end;
    estimate.rivals = member.rivals;
    if (member.stage == Holding || (member.stage == Leaving && !member.preempted)) {
      estimate.start = member.admittedAt.value_or(now_);
      answered_ |= member.key == question_.only;
    } else {
      estimate.basis = Basis::Unknown;
    }
  }

  void started(const engine::Admit& admit, Time now, std::optional<Time> end) override {
    StartEstimate& estimate = estimates_[admit.workload];
    estimate.end = end;
    if (estimate.start) return;
    const auto weakest = weakest_.find(estimate.rivals);
    estimate.start = now;
    estimate.basis = weakest == weakest_.end() ? std::nullopt : std::optional(weakest->second);
    answered_ |= admit.workload == question_.only;
  }

  void preempted(const engine::Preempt& preempt, Time /*now*/) override {
    estimates_[preempt.victim].end.reset();
    StartEstimate& preemptor = estimates_[preempt.preemptor];
    if (!preemptor.start) preemptor.preempts.push_back(preempt.victim);
  }

  void ended(const Key& workload, Time /*now*/, bool byLimit) override {
    const StartEstimate& run = estimates_[workload];
    // It was leaving already.
    if (!run.runTime) return;
    const Basis basis = byLimit ? Basis::MaximumExecutionTime : run.runTime->basis;
    Basis& weakest = weakest_.try_emplace(run.rivals, basis).first->second;
    weakest = std::max(weakest, basis);
  }

  bool goesOn(Time /*next*/) override {
    if (answered_ || ++steps_ >= question_.mostSteps) return false;
    return steps_ % kStepsPerLookAtClock != 0 || !question_.outOfTime || !question_.outOfTime();
  }

  StartEstimates run() && {
    estimates_.reserve(engine::Inquiry(rehearsal_.engine()).workloads());
    if (question_.only) onlyRivals_ = rehearsal_.rivalsOf(*question_.only);
    runAhead(rehearsal_, now_, *this);
    return std::move(estimates_);
  }

 private:
  const StartQuestion& question_;
  Time now_;
  engine::Rehearsal rehearsal_;
  std::optional<std::uint32_t> onlyRivals_;
  StartEstimates estimates_;
  // By group of rivals, among the runs that have ended.
  std::map<std::uint32_t, Basis> weakest_;
  bool answered_ = false;
  std::size_t steps_ = 0;
};

}  // namespace

StartEstimates estimateStarts(engine::Engine engine, Time now, const StartQuestion& question) {
  return StartScript(std::move(engine), now, question).run();
}

}  // namespace muster::insight::forecast
