#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "base/yaml.h"
#include "capacity/board.h"
#include "capacity/node_template.h"
#include "capacity/scale_down.h"

// Plans for 1,000 pods on 5,000 nodes that run 50,000 pods. The time includes making the board
// from cached objects, as each pass of the autoscaler does.
namespace muster::capacity {
namespace {

constexpr int kNodes = 5000;
constexpr int kGroups = 12;
constexpr int kDaemonSets = 3;
constexpr int kPodsPerNode = 10;
constexpr const char* kGpu = "nvidia.com/gpu";

Json podTemplate(std::string_view app, std::string_view requests, std::string_view spec = "") {
  return parseYaml(fmt::format("{{metadata: {{labels: {{app: {}}}}}, spec: {{containers: "
                               "[{{resources: {{requests: {{{}}}}}}}], {}}}}}",
                               app, requests, spec))
      ->front()
      .value;
}

api::PodViewPtr pod(std::string_view app, std::string_view requests, std::string_view spec = "") {
  return api::readPodView(podTemplate(app, requests, spec), "team");
}

NodeGroup groupNumber(int number) {
  const DeclaredNode declared{{{"cpu", Quantity::whole(64 + (16 * (number / 3)))},
                               {"memory", Quantity::whole(std::int64_t{512} << 30)},
                               {kGpu, Quantity::whole(8)}},
                              {{"zone", std::to_string(number % 3)}}};
  return {.name = fmt::format("group-{}", number),
          .maxSize = 1000,
          .templateNode = *nodeTemplate(declared, nullptr, {})};
}

void addNode(Inventory& inventory, int number) {
  NodeGroup& group = inventory.groups[number % kGroups];
  api::Node node = *group.templateNode;
  node.metadata.key.name = fmt::format("node-{}", number);
  node.metadata.labels[api::kHostnameLabel] = node.metadata.key.name;
  for (int i = 0; i < 20; ++i) node.metadata.labels[fmt::format("example.com/label-{}", i)] = "x";
  group.nodes.push_back(node.metadata.key.name);
  ++group.targetSize;
  inventory.nodes.push_back(std::make_shared<api::Node>(std::move(node)));
}

// One node in `idleEvery` has its eight GPUs free, and the others none.
Inventory cluster(int idleEvery) {
  Inventory inventory;
  for (int i = 0; i < kGroups; ++i) inventory.groups.push_back(groupNumber(i));
  for (int i = 0; i < kDaemonSets; ++i) {
    inventory.daemonSets.push_back(std::make_shared<api::DaemonSet>(
        api::DaemonSet{{.uid = {std::to_string(i)}}, pod("daemon", "cpu: 100m")}));
  }
  std::vector<api::PodViewPtr> services;
  services.reserve(500);
  for (int i = 0; i < 500; ++i) {
    services.push_back(
        pod(fmt::format("app-{}", i), fmt::format("cpu: {}m, memory: 1Gi", 500 + i)));
  }
  const api::PodViewPtr busy = pod("busy", "nvidia.com/gpu: 8");
  for (int i = 0; i < kNodes; ++i) addNode(inventory, i);
  // Pods come in the order of their names, which has nothing to do with their nodes.
  for (int i = 0; i < kNodes * kPodsPerNode; ++i) {
    const int node = (i * 7919) % kNodes;
    const int slot = i / kNodes;
    api::ClusterPod each{.view = services[i % services.size()],
                         .nodeName = inventory.nodes[node]->metadata.key.name,
                         .owner = api::ClusterPod::Owner::Replicating};
    if (slot < kDaemonSets) {
      each.view = inventory.daemonSets[slot]->view;
      each.owner = api::ClusterPod::Owner::DaemonSet;
      each.metadata.ownerReferences = {{.uid = {std::to_string(slot)}, .controller = true}};
    } else if (slot == kDaemonSets && node % idleEvery != 0) {
      each.view = busy;
    }
    inventory.pods.push_back(std::make_shared<api::ClusterPod>(std::move(each)));
  }
  return inventory;
}

PodSet steered(api::PodViewPtr view, int count) {
  return {std::move(view), count, {{"booking", "true"}}};
}

PodSet workers(int count, std::string_view spec = "") {
  return steered(pod("train", "cpu: 32, nvidia.com/gpu: 8", spec), count);
}

void planning(benchmark::State& state, int idleEvery, const std::vector<PodSet>& podSets,
              bool fits = true) {
  const Inventory inventory = cluster(idleEvery);
  const Booking booking{{"team", "gang"}, podSets};
  for ([[maybe_unused]] auto iteration : state) {
    const Plan plan = Board(inventory).book(booking);
    if (plan.refusal.has_value() == fits) state.SkipWithError("the plan is not as expected");
    double machines = 0;
    for (const auto& entry : plan.purchase) machines += entry.second;
    state.counters["machines"] = machines;
  }
}

void scaleDown(benchmark::State& state) {
  const Inventory inventory = cluster(4);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(judgeNodes(Board(inventory), {}));
  }
}

constexpr const char* kSpread =
    "topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, "
    "labelSelector: {matchLabels: {app: train}}}], affinity: {podAntiAffinity: "
    "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, "
    "labelSelector: {matchLabels: {app: train}}}]}}";
constexpr const char* kOneZone =
    "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
    "[{topologyKey: zone, labelSelector: {matchLabels: {app: train}}}]}}";

BENCHMARK_CAPTURE(planning, free_room, 4, {workers(1000)})->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(planning, half_bought, 10, {workers(1000)})->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(planning, spread_and_anti_affinity, 10, {workers(1000, kSpread)})
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(planning, affinity_to_one_zone, 10, {workers(1000, kOneZone)})
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(planning, three_pod_sets, 10,
                  {steered(pod("head", "cpu: 16"), 1), workers(799),
                   steered(pod("eval", "cpu: 4, nvidia.com/gpu: 1"), 200)})
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(planning, refused, 10, {steered(pod("train", "nvidia.com/gpu: 9"), 1000)}, false)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(scaleDown)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::capacity
