#include "insight/forecast/starts.h"

#include <algorithm>

#include "insight/forecast/run_ahead.h"

namespace muster::insight::forecast {
namespace {

constexpr std::size_t kStepsPerLookAtClock = 32;

// They hold nothing, and nothing that they could get is of use to this one.
void dropWaitingStrangers(engine::Rehearsal& rehearsal, const Key& workload) {
  using Member = engine::Rehearsal::Member;
  using enum engine::Rehearsal::Stage;
  const std::vector<Member> members = rehearsal.members();
  const auto own = std::ranges::find(members, workload, &Member::key);
  if (own == members.end()) return;
  // From the back, so that the head of each line changes only once.
  std::for_each(members.rbegin(), members.rend(), [&](const Member& each) {
    const bool waits = each.stage == Waiting || each.stage == Held;
    if (waits && each.rivals != own->rivals) rehearsal.end(each.key);
  });
}

class StartScript : public Script {
 public:
  explicit StartScript(const StartQuestion& question) : question_(question) {}

  std::optional<Duration> runTimeOf(const Key& workload) override {
    std::optional<RunTime>& runTime = runs_[workload].runTime;
    if (!runTime) runTime = question_.runTimeOf(workload);
    return runTime->length;
  }

  std::optional<Time> heldUntil(const Key& workload) override {
    return question_.heldUntil ? question_.heldUntil(workload) : std::nullopt;
  }

  void found(const engine::Rehearsal::Member& member, std::optional<Time> end) override {
    using enum engine::Rehearsal::Stage;
    runs_[member.key].rivals = member.rivals;
    StartEstimate& estimate = estimates_[member.key] = {.end = end};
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
    const auto weakest = weakest_.find(runs_[admit.workload].rivals);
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
    const Run& run = runs_[workload];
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

  StartEstimates run(engine::Engine engine, Time now) && {
    now_ = now;
    engine::Rehearsal rehearsal(std::move(engine));
    if (question_.only) dropWaitingStrangers(rehearsal, *question_.only);
    runAhead(rehearsal, now, *this);
    return std::move(estimates_);
  }

 private:
  struct Run {
    std::optional<RunTime> runTime;
    std::uint32_t rivals = 0;
  };

  const StartQuestion& question_;
  Time now_;
  StartEstimates estimates_;
  std::unordered_map<Key, Run> runs_;
  // By group of rivals, among the runs that have ended.
  std::unordered_map<std::uint32_t, Basis> weakest_;
  bool answered_ = false;
  std::size_t steps_ = 0;
};

}  // namespace

StartEstimates estimateStarts(engine::Engine engine, Time now, const StartQuestion& question) {
  return StartScript(question).run(std::move(engine), now);
}

}  // namespace muster::insight::forecast
