// Placement by topology in the engine alone, with no API server. Build it with the release preset.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <deque>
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

// Nodes of 8 GPUs in racks and blocks, with a controller that confirms each decision and stops each
// victim at once.
class DataCenter {
 public:
  DataCenter(int nodes, int nodesPerRack, int racksPerBlock, bool fairSharing)
      : engine(configOf(fairSharing)) {
    engine.setTopology({{.key = {"", "dc"}}, {{{"block"}, {"rack"}, {api::kHostnameLabel}}}});
    engine.setFlavor(
        {{.key = {"", "gpu"}}, {.nodeLabels = {{"pool", "gpu"}}, .topologyName = "dc"}});
    for (int number = 0; number < nodes; ++number) {
      const std::string name = fmt::format("node-{:04}", number);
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

  void addQueue(int number, std::int64_t gpus, const api::Preemption& preemption) {
    api::ResourceGroup group{.flavors = {{.name = "gpu"}}};
    for (const auto& [name, quota] : shareOfNode(gpus)) {
      group.coveredResources.push_back(name);
      group.flavors[0].resources.push_back({name, quota});
    }
    const std::string name = std::to_string(number);
    engine.setClusterQueue({{.key = {"", name}},
                            {.resourceGroups = {group},
                             .cohortName = "all",
                             .namespaceSelector = LabelSelector{},
                             .preemption = preemption}});
    engine.setLocalQueue({{.key = {"team", name}}, {.clusterQueue = name}});
  }

  // The engine is not told.
  WorkloadEntry& job(int queue, int pods, int gpus, const api::TopologyRequest& request,
                     int priority = 0) {
    now += std::chrono::milliseconds(10);
    Siting siting{.pod = {.footprint = {{"pods", 1}}}, .request = request};
    for (const auto& [name, amount] : shareOfNode(gpus)) {
      siting.pod.footprint[name] = amountOf(name, amount);
    }
    const std::string name = std::to_string(entries_.size());
    return entries_.emplace_back() = {
               .key = {"team", name},
               .uid = {name},
               .localQueue = std::to_string(queue),
               .priority = priority,
               .queuedAt = wholeSeconds(now),
               .arrival = entries_.size() + 1,
               .demand = {{{.name = "main",
                            .count = pods,
                            .perPod = shareOfNode(gpus),
                            .siting = std::make_shared<const Siting>(std::move(siting))}}}};
  }

  void settle() {
    while (engine.hasWork()) {
      Decisions decisions = engine.schedule(now);
      for (Admit& admit : decisions.admissions) {
        WorkloadEntry& entry = entries_.at(std::stoul(admit.workload.name));
        entry.reservation = {
            .admission = std::move(admit.admission), .reservedAt = now, .admittedAt = now};
        engine.setWorkload(entry);
        running.push_back(&entry);
      }
      for (const Preempt& preempt : decisions.preemptions) {
        WorkloadEntry& entry = entries_.at(std::stoul(preempt.victim.name));
        entry.reservation.reset();
        engine.setWorkload(entry);
        std::erase(running, &entry);
      }
      admissions += decisions.admissions.size();
      evictions += decisions.preemptions.size();
    }
    benchmark::DoNotOptimize(engine.takeChangedQueues());
  }

  const WorkloadEntry& finishAny() {
    std::swap(running[random() % running.size()], running.back());
    const WorkloadEntry& entry = *running.back();
    running.pop_back();
    engine.removeWorkload(entry.key);
    return entry;
  }

  double fullness(int nodes) const {
    double gpus = 0;
    for (const WorkloadEntry* entry : running) {
      const PodSetDemand& podSet = entry->demand.podSets[0];
      gpus += podSet.count * podSet.perPod.at(kGpu).approximate();
    }
    return gpus / 8 / nodes;
  }

  Engine engine;
  Time now{std::chrono::seconds(1'700'000'000)};
  std::mt19937_64 random{1};
  std::vector<const WorkloadEntry*> running;
  std::size_t admissions = 0;
  std::size_t evictions = 0;

 private:
  static api::Config configOf(bool fairSharing) {
    api::Config config = api::defaultConfig();
    if (fairSharing) config.fairSharing.emplace();
    return config;
  }

  // A job's name is its index here.
  std::deque<WorkloadEntry> entries_;
};

// 5,000 nodes in 8 blocks of 25 racks. Jobs of 4 or 8 GPUs fill them, and a random fifth ends. Each
// iteration is the arrival of a gang and the decision, on a fresh copy of the engine, so that the
// room for its kind of pod is counted from nothing.
void placeGang(benchmark::State& state, int gpusPerPod, const api::TopologyRequest& request,
               bool preempts, bool fairSharing) {
  constexpr int kNodes = 5000;
  DataCenter center(kNodes, 25, 25, fairSharing);
  const api::Preemption policy{.reclaimWithinCohort = Any, .withinClusterQueue = LowerPriority};
  center.addQueue(0, 8 * kNodes, policy);
  for (int gpus = 0; gpus < 8 * kNodes; gpus += 8) {
    const int size = center.random() % 2 == 0 ? 8 : 4;
    for (int part = 0; part < 8; part += size) {
      center.engine.setWorkload(center.job(0, 1, size, {}, static_cast<int>(center.random() % 7)));
    }
  }
  center.settle();
  for (std::size_t ended = center.running.size() / 5; ended > 0; --ended) center.finishAny();
  center.settle();
  const WorkloadEntry& gang = center.job(0, 512, gpusPerPod, request, 9);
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
  state.counters["full"] = center.fullness(kNodes);
  state.counters["running"] = static_cast<double>(center.running.size());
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

// A full cluster of 1,300 nodes, with fair sharing and preemption among 20 queues and about 2,000
// jobs waiting. Each iteration is one finish, one arrival and all that follows.
void admitOnFullRacks(benchmark::State& state) {
  constexpr int kNodes = 1300;
  constexpr int kQueues = 20;
  DataCenter center(kNodes, 20, 13, true);
  for (int queue = 0; queue < kQueues; ++queue) {
    center.addQueue(queue, 8 * kNodes / kQueues,
                    {.reclaimWithinCohort = Any, .withinClusterQueue = LowerPriority});
  }
  // A third are single pods of 1 to 8 GPUs, and the rest gangs of 1 to 16 nodes.
  const auto submit = [&](int queue) {
    const auto pick = [&](int choices) { return static_cast<int>(center.random() % choices); };
    const int priority = pick(3);
    const int kind = pick(3);
    const api::TopologyRequest requests[] = {{}, {.required = "rack"}, {.preferred = "rack"}};
    const int size = 1 << pick(kind == 0 ? 4 : 5);
    center.engine.setWorkload(
        center.job(queue, kind == 0 ? 1 : size, kind == 0 ? size : 8, requests[kind], priority));
  };
  for (int number = 0; number < 2500; ++number) submit(number % kQueues);
  center.settle();
  center.admissions = center.evictions = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    submit(std::stoi(center.finishAny().localQueue));
    center.settle();
  }
  state.counters["admissions"] = {static_cast<double>(center.admissions),
                                  benchmark::Counter::kIsRate};
  state.counters["evictions"] = {static_cast<double>(center.evictions),
                                 benchmark::Counter::kIsRate};
  state.counters["full"] = center.fullness(kNodes);
  state.counters["running"] = static_cast<double>(center.running.size());
}

BENCHMARK(admitOnFullRacks)->Iterations(1000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::engine
