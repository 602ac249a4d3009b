// Placement by topology in the engine alone, with no API server. Build it with the release preset.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <chrono>
#include <deque>
#include <fstream>
#include <random>

#include "engine/engine.h"
#include "engine/siting.h"

namespace muster::engine {
namespace {

using enum api::PreemptionPolicy;

constexpr const char* kGpu = "nvidia.com/gpu";
constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;

ResourceList shareOfNode(std::int64_t gpus) {
  return {{"cpu", Quantity::whole(12 * gpus)},
          {"memory", Quantity::whole(128 * gpus * kGibibyte)},
          {kGpu, Quantity::whole(gpus)}};
}

Demand gangDemand(int pods, int gpus, const api::TopologyRequest& request) {
  Siting siting{.pod = {.footprint = {{"pods", 1}}}, .request = request};
  for (const auto& [name, amount] : shareOfNode(gpus)) {
    siting.pod.footprint[name] = amountOf(name, amount);
  }
  return {{{.name = "main",
            .count = pods,
            .perPod = shareOfNode(gpus),
            .siting = std::make_shared<const Siting>(std::move(siting))}}};
}

// A line of /proc/self/status, such as VmRSS.
double mebibytesOf(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field + ":") status >> kibibytes;
  }
  return kibibytes / 1024;
}

// Nodes of 8 GPUs in racks and blocks, with a controller that confirms each decision and stops each
// victim at once.
class DataCenter {
 public:
  DataCenter(int nodes, int nodesPerRack, int racksPerBlock, bool fairSharing)
      : engine(configOf(fairSharing)), nodes_(nodes) {
    engine.setTopology({{.key = {"", "dc"}}, {{{"block"}, {"rack"}, {api::kHostnameLabel}}}});
    engine.setFlavor(
        {{.key = {"", "gpu"}}, {.nodeLabels = {{"pool", "gpu"}}, .topologyName = "dc"}});
    for (int number = 0; number < nodes; ++number) {
      const std::string name = fmt::format("node-{:05}", number);
      const int rack = number / nodesPerRack;
      api::Node node{.metadata = {.key = {"", name},
                                  .labels = {{"pool", "gpu"},
                                             {"block", fmt::format("b{}", rack / racksPerBlock)},
                                             {"rack", fmt::format("r{}", rack)},
                                             {api::kHostnameLabel, name}}},
                     .allocatable = shareOfNode(8),
                     .ready = true};
      node.allocatable["pods"] = Quantity::whole(110);
      engine.setNode(std::make_shared<const api::Node>(std::move(node)));
    }
  }

  void addQueue(int number, int cohort, std::int64_t gpus, const api::Preemption& preemption) {
    api::ResourceGroup group{.flavors = {{.name = "gpu"}}};
    for (const auto& [name, quota] : shareOfNode(gpus)) {
      group.coveredResources.push_back(name);
      group.flavors[0].resources.push_back({name, quota});
    }
    const std::string name = std::to_string(number);
    engine.setClusterQueue({{.key = {"", name}},
                            {.resourceGroups = {group},
                             .cohortName = fmt::format("cohort-{}", cohort),
                             .namespaceSelector = LabelSelector{},
                             .preemption = preemption}});
    engine.setLocalQueue({{.key = {"team", name}}, {.clusterQueue = name}});
    ++queues_;
  }

  // The engine is not told.
  WorkloadEntry job(int queue, int pods, int gpus, const api::TopologyRequest& request,
                    int priority = 0) {
    now += std::chrono::milliseconds(10);
    Demand demand = gangDemand(pods, gpus, request);
    auto known = std::ranges::find_if(demands_, [&](const Demand& each) {
      const PodSetDemand& podSet = each.podSets[0];
      return podSet.count == pods && *podSet.siting == *demand.podSets[0].siting;
    });
    if (known == demands_.end()) known = demands_.insert(known, std::move(demand));
    jobs_.push_back({&*known, wholeSeconds(now), queue, priority});
    return entryOf(jobs_.size() - 1);
  }

  // A third are single pods of 1 to 8 GPUs, and the rest gangs of 1 to 16 nodes that require or
  // prefer one rack.
  void submitAny(int queue) {
    const auto pick = [&](int choices) { return static_cast<int>(random() % choices); };
    const int priority = pick(3);
    const int kind = pick(3);
    const api::TopologyRequest requests[] = {{}, {.required = "rack"}, {.preferred = "rack"}};
    const int size = 1 << pick(kind == 0 ? 4 : 5);
    engine.setWorkload(
        job(queue, kind == 0 ? 1 : size, kind == 0 ? size : 8, requests[kind], priority));
  }

  void settle() {
    while (engine.hasWork()) {
      Decisions decisions = engine.schedule(now);
      for (Admit& admit : decisions.admissions) {
        running.push_back(std::stoul(admit.workload.name));
        WorkloadEntry entry = entryOf(running.back());
        entry.reservation = {
            .admission = std::move(admit.admission), .reservedAt = now, .admittedAt = now};
        engine.setWorkload(entry);
      }
      for (const Preempt& preempt : decisions.preemptions) {
        const std::size_t victim = std::stoul(preempt.victim.name);
        engine.setWorkload(entryOf(victim));
        std::erase(running, victim);
      }
      tally.admissions += decisions.admissions.size();
      tally.evictions += decisions.preemptions.size();
      tally.reasons += decisions.waits.size();
    }
    benchmark::DoNotOptimize(engine.takeChangedQueues());
  }

  void finishAny() {
    std::swap(running[random() % running.size()], running.back());
    const std::size_t ended = running.back();
    running.pop_back();
    engine.removeWorkload({"team", std::to_string(ended)});
    ++finished_;
  }

  std::size_t waiting() const { return jobs_.size() - finished_ - running.size(); }

  // Jobs arrive in each queue in turn until that many wait.
  void fillUpTo(std::size_t backlog) {
    while (waiting() < backlog) {
      while (waiting() < backlog) submitAny(static_cast<int>(jobs_.size() % queues_));
      settle();
    }
  }

  // Each iteration is one finish, all that follows, and the arrivals that keep the lines as long.
  void churn(benchmark::State& state) {
    const std::size_t backlog = waiting();
    tally = {};
    for ([[maybe_unused]] const auto iteration : state) {
      finishAny();
      settle();
      fillUpTo(backlog);
    }
    const auto rate = [](std::size_t count) {
      return benchmark::Counter(static_cast<double>(count), benchmark::Counter::kIsRate);
    };
    state.counters["admissions"] = rate(tally.admissions);
    state.counters["evictions"] = rate(tally.evictions);
    state.counters["decisions"] = rate(tally.admissions + tally.evictions + tally.reasons);
    state.counters["waiting"] = static_cast<double>(waiting());
    reportLoad(state);
  }

  void reportLoad(benchmark::State& state) const {
    double gpus = 0;
    for (const std::size_t index : running) {
      const PodSetDemand& podSet = jobs_[index].demand->podSets[0];
      gpus += podSet.count * podSet.perPod.at(kGpu).approximate();
    }
    state.counters["full"] = gpus / 8 / nodes_;
    state.counters["running"] = static_cast<double>(running.size());
  }

  Engine engine;
  Time now{std::chrono::seconds(1'700'000'000)};
  std::mt19937_64 random{1};
  std::vector<std::size_t> running;
  struct {
    std::size_t admissions = 0;
    std::size_t evictions = 0;
    std::size_t reasons = 0;
  } tally;

 private:
  // Small, so that the memory that is measured is the engine's.
  struct Job {
    const Demand* demand = nullptr;
    Time queuedAt;
    int queue = 0;
    int priority = 0;
  };

  static api::Config configOf(bool fairSharing) {
    api::Config config = api::defaultConfig();
    if (fairSharing) config.fairSharing.emplace();
    return config;
  }

  WorkloadEntry entryOf(std::size_t index) const {
    const Job& job = jobs_[index];
    // As long as a real one, which no string holds inline.
    Uid uid{fmt::format("{:036}", index)};
    return {.key = {"team", std::to_string(index)},
            .uid = std::move(uid),
            .localQueue = std::to_string(job.queue),
            .priority = job.priority,
            .queuedAt = job.queuedAt,
            .arrival = index + 1,
            .demand = *job.demand};
  }

  int nodes_;
  std::size_t queues_ = 0;
  std::size_t finished_ = 0;
  std::deque<Demand> demands_;
  // A job's name is its index here.
  std::deque<Job> jobs_;
};

// 5,000 nodes in 8 blocks of 25 racks. Jobs of 4 or 8 GPUs fill them, and a random fifth ends. Each
// iteration is the arrival of a gang and the decision, on a fresh copy of the engine, so that the
// room for its kind of pod is counted from nothing.
void placeGang(benchmark::State& state, int gpusPerPod, const api::TopologyRequest& request,
               bool preempts, bool fairSharing) {
  constexpr int kNodes = 5000;
  DataCenter center(kNodes, 25, 25, fairSharing);
  const api::Preemption policy{.reclaimWithinCohort = Any, .withinClusterQueue = LowerPriority};
  center.addQueue(0, 0, std::int64_t{8} * kNodes, policy);
  for (int gpus = 0; gpus < 8 * kNodes; gpus += 8) {
    const int size = center.random() % 2 == 0 ? 8 : 4;
    for (int part = 0; part < 8; part += size) {
      center.engine.setWorkload(center.job(0, 1, size, {}, static_cast<int>(center.random() % 7)));
    }
  }
  center.settle();
  for (std::size_t ended = center.running.size() / 5; ended > 0; --ended) center.finishAny();
  center.settle();
  const WorkloadEntry gang = center.job(0, 512, gpusPerPod, request, 9);
  Engine engine = center.engine;
  for ([[maybe_unused]] const auto iteration : state) {
    state.PauseTiming();
    engine = center.engine;
    state.ResumeTiming();
    engine.setWorkload(gang);
    const Decisions decisions = engine.schedule(center.now);
    if (preempts ? decisions.preemptions.empty() : decisions.admissions.empty()) {
      return state.SkipWithError("the gang got another decision than the one to be measured");
    }
    state.counters["victims"] = static_cast<double>(decisions.preemptions.size());
  }
  center.reportLoad(state);
}

void gangRuns(benchmark::internal::Benchmark* runs) {
  runs->Iterations(30)->Unit(benchmark::kMillisecond);
}

const api::TopologyRequest kOneBlock{.required = "block"};
const api::TopologyRequest kSlicesInRacks{
    .required = "block", .podSetSliceRequiredTopology = "rack", .podSetSliceSize = 8};

BENCHMARK_CAPTURE(placeGang, oneBlock, 1, kOneBlock, false, false)->Apply(gangRuns);
BENCHMARK_CAPTURE(placeGang, slices, 1, kSlicesInRacks, false, false)->Apply(gangRuns);
BENCHMARK_CAPTURE(placeGang, wholeNodes, 8, {.preferred = "rack"}, false, false)->Apply(gangRuns);
BENCHMARK_CAPTURE(placeGang, preempting, 8, kOneBlock, true, false)->Apply(gangRuns);
BENCHMARK_CAPTURE(placeGang, preemptingFairly, 8, kOneBlock, true, true)->Apply(gangRuns);

// A full cluster of 1,300 nodes, with fair sharing and preemption among 20 queues and 2,000
// jobs waiting.
void admitOnFullRacks(benchmark::State& state) {
  constexpr int kNodes = 1300;
  constexpr int kQueues = 20;
  DataCenter center(kNodes, 20, 13, true);
  for (int queue = 0; queue < kQueues; ++queue) {
    center.addQueue(queue, 0, 8 * kNodes / kQueues,
                    {.reclaimWithinCohort = Any, .withinClusterQueue = LowerPriority});
  }
  center.fillUpTo(2000);
  center.churn(state);
}

BENCHMARK(admitOnFullRacks)->Iterations(300)->Unit(benchmark::kMillisecond);

// A full cluster of 20,000 nodes, with fair sharing among 2,000 queues in cohorts of 100 and a
// million jobs waiting. The peak is the process's, so it is this run's only if that is the largest.
void millionWaiting(benchmark::State& state) {
  constexpr int kNodes = 20'000;
  constexpr int kQueues = 2000;
  const auto began = std::chrono::steady_clock::now();
  DataCenter center(kNodes, 25, 25, true);
  for (int queue = 0; queue < kQueues; ++queue) {
    center.addQueue(queue, queue / 100, 8 * kNodes / kQueues, {});
  }
  center.fillUpTo(1'000'000);
  state.counters["loadSeconds"] =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  center.churn(state);
  state.counters["residentMiB"] = mebibytesOf("VmRSS");
  state.counters["peakMiB"] = mebibytesOf("VmHWM");
}

BENCHMARK(millionWaiting)->Iterations(20'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::engine
