// The engine alone, with no API server. Build it with the release preset.

#include <benchmark/benchmark.h>

#include <deque>
#include <random>
#include <unordered_set>

#include "engine/engine.h"

namespace muster::engine {
namespace {

using enum api::PreemptionPolicy;

constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;

ResourceList machine(std::int64_t gpus, std::int64_t cpus, std::int64_t gibibytes) {
  return {{"cpu", Quantity::whole(cpus)},
          {"memory", Quantity::whole(gibibytes * kGibibyte)},
          {"nvidia.com/gpu", Quantity::whole(gpus)}};
}

// One of 1,000: 1 to 10 GPUs, each with 1 to 10 cpus and 4 to 40 GiB.
ResourceList shapeNumber(std::uint64_t number) {
  const auto digit = [&](int unit) { return static_cast<std::int64_t>(number / unit % 10 + 1); };
  return machine(digit(1), digit(1) * digit(10), digit(1) * digit(100) * 4);
}

// An engine, with a controller that confirms each decision and stops each victim at once.
class Cluster {
 public:
  explicit Cluster(bool fairSharing) : engine_(configOf(fairSharing)) {
    engine_.setFlavor({{.key = {"", "gpu"}}});
  }

  void addQueue(int number, int cohort, std::int64_t gpus, const api::Preemption& preemption) {
    api::ResourceGroup group{.flavors = {{.name = "gpu"}}};
    for (const auto& [name, quota] : machine(gpus, gpus * 8, gpus * 32)) {
      group.coveredResources.push_back(name);
      group.flavors[0].resources.push_back({name, quota});
    }
    const std::string name = std::to_string(number);
    engine_.setClusterQueue({{.key = {"", name}},
                             {.resourceGroups = {group},
                              .cohortName = "cohort-" + std::to_string(cohort),
                              .namespaceSelector = LabelSelector{},
                              .preemption = preemption}});
    engine_.setLocalQueue({{.key = {"team", name}}, {.clusterQueue = name}});
  }

  const WorkloadEntry& submit(const std::string& queue, ResourceList requests, int priority = 0) {
    now_ += std::chrono::milliseconds(10);
    const std::string name = std::to_string(entries_.size());
    const WorkloadEntry& entry = entries_.emplace_back() = {
        .key = {"team", name},
        .uid = {name},
        .localQueue = queue,
        .priority = priority,
        .queuedAt = wholeSeconds(now_),
        .arrival = entries_.size() + 1,
        .demand = {{{.name = "main", .count = 1, .perPod = std::move(requests)}}}};
    engine_.setWorkload(entry);
    return entry;
  }

  // With `refill`, each first admission is followed by a new job in the same queue.
  void settle(bool refill) {
    while (engine_.hasWork()) {
      Decisions decisions = engine_.schedule(now_);
      for (Admit& admit : decisions.admissions) {
        WorkloadEntry& entry = named(admit.workload.name);
        entry.reservation = {
            .admission = std::move(admit.admission), .reservedAt = now_, .admittedAt = now_};
        engine_.setWorkload(entry);
        running_.push_back(entry.key.name);
        if (refill && evicted_.erase(entry.key.name) == 0) {
          submit(entry.localQueue, shapeNumber(random_()));
        }
      }
      for (const Preempt& preempt : decisions.preemptions) {
        WorkloadEntry& entry = named(preempt.victim.name);
        entry.reservation.reset();
        engine_.setWorkload(entry);
        std::erase(running_, entry.key.name);
        evicted_.insert(entry.key.name);
      }
      admissions += decisions.admissions.size();
      evictions += decisions.preemptions.size();
    }
    benchmark::DoNotOptimize(engine_.takeChangedQueues());
  }

  void finishAny() {
    std::swap(running_[random_() % running_.size()], running_.back());
    engine_.removeWorkload({"team", running_.back()});
    ++finished_;
    running_.pop_back();
  }

  void fill(int queues, std::int64_t waiting) {
    for (std::int64_t i = 0; i < waiting; ++i)
      submit(std::to_string(i % queues), shapeNumber(random_()));
    settle(true);
    admissions = evictions = 0;
  }

  const Engine& engine() const { return engine_; }
  Time now() const { return now_; }
  std::size_t running() const { return running_.size(); }
  std::size_t waiting() const { return entries_.size() - finished_ - running_.size(); }

  std::size_t admissions = 0;
  std::size_t evictions = 0;

 private:
  static api::Config configOf(bool fairSharing) {
    api::Config config = api::defaultConfig();
    if (!fairSharing) return config;
    config.fairSharing = {{api::PreemptionStrategy::LessThanOrEqualToFinalShare,
                           api::PreemptionStrategy::LessThanInitialShare}};
    return config;
  }

  WorkloadEntry& named(const std::string& name) { return entries_.at(std::stoul(name)); }

  Engine engine_;
  Time now_{std::chrono::seconds(1'700'000'000)};
  std::mt19937_64 random_{1};
  std::size_t finished_ = 0;
  // A job's name is its index here.
  std::deque<WorkloadEntry> entries_;
  std::unordered_set<std::string> evicted_;
  std::vector<std::string> running_;
};

// A full cluster with fair sharing and 1,000 queues in cohorts of 100. Each iteration is one finish
// and all that follows: admissions, their confirmation, and the arrivals that keep the lines long.
void admitAfterFinish(benchmark::State& state, std::int64_t waiting, api::Preemption preemption) {
  constexpr int kQueues = 1000;
  Cluster cluster(true);
  for (int i = 0; i < kQueues; ++i) cluster.addQueue(i, i / 100, 32, preemption);
  cluster.fill(kQueues, waiting);
  for ([[maybe_unused]] const auto iteration : state) {
    cluster.finishAny();
    cluster.settle(true);
  }
  state.counters["admissions"] = {static_cast<double>(cluster.admissions),
                                  benchmark::Counter::kIsRate};
  state.counters["evictions"] = {static_cast<double>(cluster.evictions),
                                 benchmark::Counter::kIsRate};
  state.counters["running"] = static_cast<double>(cluster.running());
  state.counters["waiting"] = static_cast<double>(cluster.waiting());
}

BENCHMARK_CAPTURE(admitAfterFinish, plain, 50'000, {})->Iterations(100'000);
BENCHMARK_CAPTURE(admitAfterFinish, withPreemption, 50'000,
                  {.reclaimWithinCohort = Any, .withinClusterQueue = LowerPriority})
    ->Iterations(20'000);
BENCHMARK_CAPTURE(admitAfterFinish, millionWaiting, 1'000'000, {})->Iterations(100'000);

// 10,000 jobs of one GPU fill a cohort, half of them on the quota of an idle queue. Each iteration
// is the arrival of a large job, and the decision, on a fresh copy of the engine.
void decidePreemption(benchmark::State& state, bool fairSharing, int queues, int gpus) {
  constexpr int kRunning = 10'000;
  Cluster cluster(fairSharing);
  const api::Preemption preemption{.reclaimWithinCohort = Any, .withinClusterQueue = LowerPriority};
  for (int i = 0; i < queues; ++i) cluster.addQueue(i, 0, kRunning / 2 / queues, preemption);
  cluster.addQueue(queues, 0, kRunning / 2, preemption);
  for (int i = 0; i < kRunning; ++i)
    cluster.submit(std::to_string(i % queues), machine(1, 8, 32), i % 7);
  cluster.settle(false);
  const Engine full = cluster.engine();
  const WorkloadEntry large = cluster.submit(
      std::to_string(queues), machine(gpus, std::int64_t{8} * gpus, std::int64_t{32} * gpus), 9);
  Engine engine = full;
  for ([[maybe_unused]] const auto iteration : state) {
    state.PauseTiming();
    engine = full;
    state.ResumeTiming();
    engine.setWorkload(large);
    state.counters["victims"] =
        static_cast<double>(engine.schedule(cluster.now()).preemptions.size());
  }
}

void preemptionRuns(benchmark::internal::Benchmark* runs) {
  runs->Iterations(100)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(decidePreemption, classical, false, 100, 64)->Apply(preemptionRuns);
BENCHMARK_CAPTURE(decidePreemption, fair, true, 100, 64)->Apply(preemptionRuns);
BENCHMARK_CAPTURE(decidePreemption, oneQueue, true, 1, 64)->Apply(preemptionRuns);
BENCHMARK_CAPTURE(decidePreemption, classicalLarge, false, 100, 1024)->Apply(preemptionRuns);
BENCHMARK_CAPTURE(decidePreemption, fairLarge, true, 100, 1024)->Apply(preemptionRuns);

}  // namespace
}  // namespace muster::engine
