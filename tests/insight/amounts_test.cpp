#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/insight/scene.h"

namespace muster::insight {
namespace {

TEST(Amounts, CountEveryPodContainerAndPodSet) {
  Scene scene;
  scene.workload("train").with(R"(
    spec:
      podSets:
      - {name: head, count: 1, template: {spec: {containers: [{resources: {requests: {nvidia.com/gpu: 1}}}]}}}
      - name: workers
        count: 4
        template:
          spec:
            containers:
            - resources: {limits: {nvidia.com/gpu: 2}}
            - resources: {limits: {nvidia.com/gpu: 1, nvidia.com/mig-1g.5gb: 1, nvidia.com/gpumem: 9000}})");
  EXPECT_EQ(describe(scene.verdict("train").workload->requested),
            "nvidia.com/gpu=13,nvidia.com/mig-1g.5gb=4");
  EXPECT_EQ(scene.verdict("train").held, gpus(0));
}

TEST(Amounts, AddSidecarsAndTakeTheLargestInitContainer) {
  constexpr const char* kSpec = R"({
      initContainers: [{name: side, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 1}}},
                       {name: warm, resources: {limits: {nvidia.com/gpu: 4}}}],
      containers: [{name: main, resources: {limits: {nvidia.com/gpu: 2}}}]})";
  Scene scene;
  scene.workload("train").with(
      fmt::format("spec: {{podSets: [{{count: 2, template: {{spec: {}}}}}]}}", kSpec));
  scene.pod("loose").with(fmt::format("spec: {}", kSpec));
  EXPECT_EQ(scene.verdict("train").workload->requested, gpus(10));
  EXPECT_EQ(scene.audit().unqueuedPods.at(0).running, gpus(5));
}

TEST(Amounts, HeldShrinksWithReclaimablePodsAndPartialAdmission) {
  Scene scene;
  scene.workload("ending", 8, 2)
      .admitted()
      .with("status: {reclaimablePods: [{name: main, count: 5}]}");
  scene.workload("squeezed", 3, 2)
      .admitted()
      .with(
          "spec: {podSets: [{name: main, count: 8, template: {spec: {containers: [{resources: "
          "{limits: {nvidia.com/gpu: 2}}}]}}}]}");
  EXPECT_EQ(scene.verdict("ending").held, gpus(6));
  EXPECT_EQ(scene.verdict("squeezed").held, gpus(6));
  EXPECT_EQ(scene.verdict("squeezed").workload->requested, gpus(16));
}

TEST(Amounts, TheSchedulersTotalsRevealLimitRangeDefaults) {
  Scene scene;
  scene.workload("defaulted", 3, 0)
      .with("status: {resourceRequests: [{name: main, resources: {nvidia.com/gpu: 3, cpu: 3}}]}");
  scene.workload("cpu-only", 3, 0);
  EXPECT_EQ(scene.verdict("defaulted").workload->requested, gpus(3));
  EXPECT_EQ(scene.audit().workloads.size(), 1U);
}

TEST(Amounts, QuotaInCreditsStillHoldsItsDevices) {
  Scene scene;
  scene.workload("paid", 2, 1)
      .admitted()
      .with(
          "status: {admission: {podSetAssignments: [{name: main, count: 2, resourceUsage: "
          "{example.com/credits: 20}}]}}");
  EXPECT_EQ(scene.verdict("paid").held, gpus(2));
  EXPECT_EQ(scene.state("paid"), "Stray");
}

TEST(Amounts, PodsCountUnderTheNameThatATransformationGives) {
  Scene scene;
  scene.workload("sliced", 1, 1)
      .admitted()
      .with(
          "spec: {podSets: [{name: main, count: 1, template: {spec: {containers: [{resources: "
          "{limits: {nvidia.com/mig-7g.40gb: 1}}}]}}}]}");
  scene.pod("sliced-0")
      .under("sliced")
      .with("spec: {containers: [{name: main, resources: {limits: {nvidia.com/mig-7g.40gb: 1}}}]}");
  EXPECT_EQ(scene.state("sliced"), "Running");
  EXPECT_EQ(scene.verdict("sliced").running, gpus(1));
}

TEST(Amounts, ClaimsCountUnderWhateverNameQuotaGivesThem) {
  Scene scene;
  scene.workload("claims", 2, 0).admitted().with(R"(
    spec: {podSets: [{name: main, count: 2, template: {spec: {resourceClaims: [{name: gpu}], containers: [{}]}}}]}
    status: {admission: {podSetAssignments: [{name: main, count: 2, resourceUsage: {whole-gpus: 4, cpu: 2}}]}})");
  scene.pod("claims-0", 0).under("claims").with("spec: {resourceClaims: [{name: gpu}]}");
  scene.pod("loose", 0).with("spec: {resourceClaims: [{name: gpu}]}");
  scene.object("ResourceClaim", "loose-gpu").with(R"(
    status:
      reservedFor: [{uid: Pod-loose}]
      allocation: {devices: {results: [{driver: gpu.nvidia.com}, {driver: gpu.nvidia.com}, {driver: dra.net}]}})");
  EXPECT_EQ(describe(scene.verdict("claims").held), "whole-gpus=4");
  EXPECT_EQ(describe(*scene.verdict("claims").running), "whole-gpus=2");
  EXPECT_EQ(describe(scene.audit().unqueuedPods.at(0).running), "gpu.nvidia.com=2");
}

TEST(Amounts, AbsurdNumbersDoNotWrap) {
  Scene scene;
  scene.workload("huge").with(
      "spec: {podSets: [{count: 2147483647, template: {spec: {containers: [{resources: {limits: "
      "{nvidia.com/gpu: 9e18}}}]}}}]}");
  EXPECT_EQ(scene.verdict("huge").workload->requested, gpus(INT32_MAX));
}

TEST(Queues, EachHasOneLinePerFlavorBesideItsQuotaInEitherVersion) {
  Scene scene;
  scene.admittedJob("train", 3);
  scene.workload("next", 2);
  scene.object("LocalQueue", "queue").with(R"(
    apiVersion: kueue.x-k8s.io/v1beta1
    spec: {clusterQueue: pool}
    status:
      flavorsReservation: [{name: a100, resources: [{name: cpu, total: 9}, {name: nvidia.com/gpu, total: 3}]}]
      flavorUsage: [{name: a100, resources: [{name: nvidia.com/gpu, total: 2}]}])");
  constexpr const char* kQuota =
      "spec: {resourceGroups: [{flavors: [{name: a100, resources: [{name: nvidia.com/gpu, "
      "nominalQuota: 4}]}]}]}";
  scene.object("ClusterQueue", "pool").with(kQuota);
  scene.object("Cohort", "all").with(kQuota);

  const Report& report = scene.audit();
  const QueueReport& queue = report.queues.at({"team", "queue"});
  ASSERT_EQ(queue.lines.size(), 1U);
  const QueueReport::Line& line = queue.lines.at({"a100", kGpu});
  EXPECT_EQ(std::tuple(line.held, line.reserved, line.used, line.quota), std::tuple(3, 3, 2, 4));
  EXPECT_EQ(queue.tally.waiting, gpus(2));
  EXPECT_EQ(report.totals.at(kGpu).quota, 8);
}

TEST(Totals, LeaveOutSickNodesAndCountUnqueuedPods) {
  Scene scene;
  scene.node("node-1", true);
  scene.node("node-2", false);
  scene.node("node-3", true).with("status: {allocatable: {nvidia.com/gpu: 7}}");
  scene.node("node-4", true)
      .condition("GPUHealthy", false, "1m", "XidError", "GPU 0 reported XID 79");
  scene.admittedJob("train", 2);
  scene.pod("train-0").ownedBy("Job", "train");
  scene.pod("loose", 4);

  const Report& report = scene.audit();
  const Total& total = report.totals.at(kGpu);
  EXPECT_EQ(std::tuple(total.allocatable, total.held, total.running), std::tuple(15, 2, 5));
  EXPECT_FALSE(total.quota || total.busy);
  ASSERT_EQ(report.sickNodes.size(), 3U);
  EXPECT_EQ(report.sickNodes[1].lost, gpus(1));
  EXPECT_EQ(report.sickNodes[2].evidence, "GPU 0 reported XID 79");
}

}  // namespace
}  // namespace muster::insight
