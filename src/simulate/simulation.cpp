#include "simulate/simulation.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "insight/forecast/run_ahead.h"
#include "simulate/estimate_check.h"
#include "simulate/tally.h"

namespace muster::simulate {
namespace {

constexpr std::size_t kStepsPerReport = 256;
constexpr std::size_t kMostKindsExplained = 200;

// Submits the jobs of a trace, and writes down what becomes of them.
class TraceScript : public insight::forecast::Script {
 public:
  TraceScript(const Setup& setup, const Trace& trace, std::vector<Role> roles,
              const Options& options)
      : setup_(setup),
        trace_(trace),
        roles_(std::move(roles)),
        options_(options),
        rehearsal_(engineOf(setup)),
        fates_(trace.jobs.size()),
        run_{.name = setup.name, .from = trace.jobs.front().submit} {
    if (options.checkEstimates) check_.emplace(setup, trace, roles_);
  }

  Run play() && {
    if (trace_.addPods) {
      trace_.addPods(rehearsal_.engine());
      // The setup's nodes win over those that came with the pods.
      for (const auto& [name, node] : setup_.nodes) rehearsal_.engine().setNode(node);
    }
    while (trace_.resumes && nextArrival() == run_.from)
      rehearsal_.engine().setWorkload(takeArrival());
    const Time end = runAhead(rehearsal_, run_.from, *this, options_.stopTime);
    const bool anyLater = !run_.starts.empty() && lastStart_ > run_.from;
    run_.until = anyLater ? lastStart_ : end;
    tally(setup_, trace_, roles_, fates_, shifts_, options_.largeGpus, run_);
    explainStranded();
    if (check_) run_.estimates = check_->errors();
    for (const Role& role : roles_) run_.namespaces.push_back(role.entry.key.ns);
    return std::move(run_);
  }

  std::optional<Duration> runTimeOf(const Key& workload) override {
    const std::optional<std::int32_t>& seconds = trace_.jobs[live_.at(workload)].seconds;
    return seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : std::nullopt;
  }

  std::optional<Time> nextArrival() override {
    return next_ < trace_.jobs.size() ? std::optional(trace_.jobs[next_].submit) : std::nullopt;
  }

  engine::WorkloadEntry takeArrival() override {
    const std::uint32_t job = next_++;
    const Time now = trace_.jobs[job].submit;
    engine::WorkloadEntry entry = entryOf(trace_, roles_, job);
    live_[entry.key] = job;
    Fate& fate = fates_[job];
    if (entry.reservation) {
      fate = {.since = entry.reservation->admittedAt.value_or(now),
              .held = static_cast<float>(gpusHeld(roleOf(job), entry.reservation->admission)),
              .started = true,
              .found = true};
      shifts_.push_back({now, job, fate.held, 0});
      return entry;
    }
    fate.since = now;
    shifts_.push_back({now, job, 0, wanted(job)});
    if (check_) {
      check_->submitted(job);
      newcomers_.push_back(entry.key);
    }
    return entry;
  }

  void started(const engine::Admit& admit, Time now, std::optional<Time> /*end*/) override {
    const std::uint32_t job = live_.at(admit.workload);
    Fate& fate = fates_[job];
    if (!std::exchange(fate.started, true)) run_.starts.push_back({job, now});
    fate.waited += now - std::exchange(fate.since, now);
    fate.held = static_cast<float>(gpusHeld(roleOf(job), admit.admission));
    shifts_.push_back({now, job, fate.held, -wanted(job)});
    lastStart_ = now;
    if (check_) check_->started(job, now);
  }

  void requeued(const Key& workload, Time now) override {
    const std::uint32_t job = live_.at(workload);
    Fate& fate = fates_[job];
    const std::chrono::duration<float, std::ratio<3600>> ran = now - std::exchange(fate.since, now);
    ++fate.preemptions;
    fate.gpuHoursLost += fate.held * ran.count();
    shifts_.push_back({now, job, -std::exchange(fate.held, 0), wanted(job)});
  }

  void ended(const Key& workload, Time now, bool byLimit) override {
    const auto entry = live_.find(workload);
    const std::uint32_t job = entry->second;
    live_.erase(entry);
    fates_[job].stoppedByLimit = byLimit;
    shifts_.push_back({now, job, -fates_[job].held, 0});
    if (check_ && !byLimit) check_->finished(job);
  }

  bool goesOn(Time /*next*/) override {
    if (options_.progress && ++steps_ % kStepsPerReport == 0) options_.progress(run_.starts.size());
    for (const Key& key : std::exchange(newcomers_, {})) estimate(key);
    return true;
  }

 private:
  const Role& roleOf(std::uint32_t job) const { return roles_[trace_.jobs[job].request]; }
  float wanted(std::uint32_t job) const { return static_cast<float>(roleOf(job).gpus); }

  void estimate(const Key& key) {
    const auto entry = live_.find(key);
    if (entry == live_.end() || fates_[entry->second].started) return;
    const Time now = trace_.jobs[entry->second].submit;
    check_->waits(entry->second, key, rehearsal_.engine(), now, [&](const Key& workload) {
      const std::uint32_t job = live_.at(workload);
      return std::pair<std::size_t, Duration>(
          job, fates_[job].held > 0 ? now - fates_[job].since : Duration(0));
    });
  }

  // Asks the engine what keeps the job out of an empty cluster.
  std::string reasonAgainst(std::size_t job, engine::Engine empty) const {
    empty.setWorkload(entryOf(trace_, roles_, job));
    const engine::Decisions decisions = empty.schedule(run_.from);
    if (!decisions.waits.empty()) return decisions.waits.front().why->message;
    return "it fits an empty cluster, but waits behind a job that never starts or never ends";
  }

  void explainStranded() {
    if (run_.total.neverStarted == 0) return;
    const engine::Engine empty = engineOf(setup_);
    std::map<std::pair<std::uint32_t, std::optional<std::int32_t>>, std::string> reasons;
    std::map<std::pair<std::string, std::string>, std::size_t> counts;
    for (std::uint32_t job = 0; job < fates_.size(); ++job) {
      if (fates_[job].started) continue;
      const std::pair kind(trace_.jobs[job].request, trace_.jobs[job].limit);
      if (!reasons.contains(kind) && reasons.size() < kMostKindsExplained) {
        reasons[kind] = reasonAgainst(job, empty);
      }
      ++counts[{roleOf(job).clusterQueue,
                reasons.contains(kind) ? reasons[kind] : "other reasons"}];
    }
    for (const auto& [cause, jobs] : counts)
      run_.stranded.push_back({cause.first, cause.second, jobs});
    std::ranges::stable_sort(run_.stranded, std::greater{}, &Stranded::jobs);
  }

  const Setup& setup_;
  const Trace& trace_;
  const std::vector<Role> roles_;
  const Options& options_;
  engine::Rehearsal rehearsal_;
  std::vector<Fate> fates_;
  std::vector<Shift> shifts_;
  Run run_;
  boost::unordered_flat_map<Key, std::uint32_t, std::hash<Key>> live_;
  std::uint32_t next_ = 0;
  Time lastStart_;
  std::size_t steps_ = 0;
  std::optional<EstimateCheck> check_;
  std::vector<Key> newcomers_;
};

}  // namespace

Result<Run> play(const Setup& setup, const Trace& trace, const Options& options) {
  Result<std::vector<Role>> roles = castRoles(setup, trace);
  if (!roles) return roles.error();
  return TraceScript(setup, trace, *std::move(roles), options).play();
}

}  // namespace muster::simulate
