#include "api/codec.h"

#include <gmock/gmock.h>

#include "tests/api/objects.h"

namespace muster::api {
namespace {

using test::yaml;
using testing::StartsWith;

Json statusOf(const char* text) {
  return JsonObject{{"status", yaml(text)}};
}

TEST(Codec, EveryFieldOfAWorkloadStatusSurvivesReadingAndWriting) {
  const Json object = statusOf(R"(
conditions:
- {type: Admitted, status: "True", reason: Admitted, message: "", observedGeneration: 2,
   lastTransitionTime: "2030-01-01T00:00:00Z"}
admission:
  clusterQueue: q
  podSetAssignments:
  - name: main
    flavors: {cpu: f}
    resourceUsage: {cpu: 1500m, memory: 1Gi}
    count: 0
    delayedTopologyRequest: Ready
    topologyAssignment:
      levels: [rack, host]
      slices:
      - domainCount: 2
        valuesPerLevel: [{universal: ""}, {individual: {prefix: p, suffix: s, roots: [a, b]}}]
        podCounts: {individual: [1, 2]}
requeueState: {count: 0, requeueAt: "2030-01-01T00:01:00Z"}
reclaimablePods: [{name: main, count: 0}]
admissionChecks:
- {name: c, state: Retry, message: "", lastTransitionTime: "2030-01-01T00:00:00Z", retryCount: 1,
   requeueAfterSeconds: 0, podSetUpdates: [{name: main, labels: {a: b}, annotations: {c: d},
   nodeSelector: {e: f}, tolerations: [{operator: Exists, tolerationSeconds: 0}]}]}
resourceRequests: [{name: main, resources: {cpu: "1"}}]
accumulatedPastExecutionTimeSeconds: 0
schedulingStats: {evictions: [{reason: Preempted, underlyingCause: "", count: 1}]}
nominatedClusterNames: [w]
clusterName: w
unhealthyNodes: [{name: node}]
preemptionGates: [{name: g, position: Open, lastTransitionTime: "2030-01-01T00:00:00Z"}]
)");
  const auto workload = read<Workload>(object);
  EXPECT_EQ(workload.problem, "");
  EXPECT_EQ(serialize(mergePatchBetween(toJson(workload.status), at(object, "status"))), "{}");
}

TEST(Codec, WritesCountsOfZeroAndLeavesOutWhatIsEmpty) {
  EXPECT_EQ(serialize(toJson(WorkloadStatus())), "{}");
  const std::vector<FlavorUsage> usage = {{"f", {{.name = "cpu"}}}};
  const char* counts = "{pendingWorkloads: 0, reservingWorkloads: 0, admittedWorkloads: 0}";
  EXPECT_EQ(
      toJson(ClusterQueueStatus{.flavorsUsage = usage}),
      test::patched(
          yaml(counts),
          R"(flavorsUsage: [{name: f, resources: [{name: cpu, total: "0", borrowed: "0"}]}])"));
  EXPECT_EQ(toJson(LocalQueueStatus{.flavorsUsage = usage}),
            test::patched(yaml(counts),
                          R"(flavorsUsage: [{name: f, resources: [{name: cpu, total: "0"}]}])"));
  EXPECT_EQ(toJson(WorkloadSpec{.podSets = {{}}}),
            yaml("{podSets: [{name: main, count: 1}], active: true}"));
}

TEST(Codec, AnAbsentSelectorDiffersFromAnEmptyOne) {
  EXPECT_FALSE(read<ClusterQueue>(yaml("spec: {}")).spec.namespaceSelector);
  EXPECT_TRUE(read<ClusterQueue>(yaml("spec: {namespaceSelector: {}}")).spec.namespaceSelector);
}

TEST(Codec, NamesTheFirstFieldThatItCannotReadAndReadsTheRest) {
  const std::pair<const char*, const char*> cases[] = {
      {"priority: high", "spec.priority: must be a whole number"},
      {"priority: 4294967296", "spec.priority: must be from -2147483648 to 2147483647"},
      {"active: 1", "spec.active: must be true or false"},
      {"podSets: {}", "spec.podSets: must be a list"},
      {"podSets: [7]", "spec.podSets[0]: must be an object"},
      {"podSets: [{name: a}]", "spec.podSets[0].template: must be an object"},
      {"podSets: [{template: {spec: {containers: [{}, {resources: {limits: {cpu: 1K}}}]}}}]",
       "spec.podSets[0].template.spec.containers[1].resources.limits.cpu: "},
  };
  for (const auto& [spec, problem] : cases) {
    const auto workload =
        read<Workload>(JsonObject{{"spec", test::patched(yaml(spec), "queueName: q")}});
    EXPECT_THAT(workload.problem, StartsWith(problem));
    EXPECT_EQ(workload.spec.queueName, "q");
    EXPECT_FALSE(workload.spec.priority);
    for (const PodSet& podSet : workload.spec.podSets) EXPECT_NE(podSet.podTemplate.shape, nullptr);
  }
  EXPECT_EQ(read<ClusterQueue>(yaml("spec: {stopPolicy: ''}")).problem,
            "spec.stopPolicy: must be one of None, Hold, HoldAndDrain");
}

TEST(Codec, KeepsLittleOfAPod) {
  const auto pod = read<Pod>(yaml(R"(
metadata: {name: p, labels: {a: b}, annotations: {kueue.x-k8s.io/workload: w, c: d}}
status: {phase: Failed})"));
  EXPECT_TRUE(pod.terminal);
  EXPECT_EQ(pod.workload, "w");
  EXPECT_TRUE(pod.metadata.labels.empty() && pod.metadata.annotations.empty());
  EXPECT_FALSE(read<Pod>(yaml("status: {phase: Running}")).terminal);
}

PodTemplate templateWith(const char* specPatch) {
  const Json spec = yaml("containers: [{name: a, args: [x, z], resources: {requests: {cpu: 1}}}]");
  std::string problem;
  PodTemplate result =
      readPodTemplate(JsonObject{{"spec", test::patched(spec, specPatch)}}, problem);
  EXPECT_EQ(problem, "");
  return result;
}

TEST(PodTemplates, ShareAShapeExactlyWhenTheyScheduleAlike) {
  const PodTemplate base = templateWith("{}");
  const PodTemplate alike =
      templateWith("containers: [{name: a, args: [xz], resources: {requests: {cpu: 1000m}}}]");
  EXPECT_EQ(base.shape, alike.shape);
  EXPECT_NE(base.containersHash, alike.containersHash);
  for (const char* change :
       {"overhead: {cpu: 1}", "nodeSelector: {a: b}", "runtimeClassName: r", "priorityClassName: p",
        "tolerations: [{key: k}]", "resourceClaims: [{name: c}]", "resources: {limits: {cpu: 1}}",
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}"}) {
    const PodTemplate other = templateWith(change);
    EXPECT_NE(base.shape, other.shape) << change;
    EXPECT_EQ(base.containersHash, other.containersHash) << change;
  }
}

TEST(PodTemplates, TellSidecarsFromOtherInitContainers) {
  const auto shape = templateWith("initContainers: [{restartPolicy: Always}, {}]").shape;
  EXPECT_TRUE(shape->initContainers.at(0).sidecar);
  EXPECT_FALSE(shape->initContainers.at(1).sidecar);
}

void expectDescribed(const Json& schema, const std::string& path) {
  for (const auto& property : members(at(schema, "properties"))) {
    const std::string name = property.key();
    if (path.empty() && name != "spec" && name != "status") continue;
    EXPECT_THAT(std::string(asText(at(property.value(), "description"))), testing::EndsWith("."))
        << path << "." << name;
    if (name == "template") continue;
    expectDescribed(property.value(), path + "." + name);
    expectDescribed(at(property.value(), "items"), path + "." + name);
  }
}

TEST(Definitions, DescribeEveryFieldOfEveryVersion) {
  ASSERT_EQ(kinds().size(), 11);
  for (const Kind& kind : kinds()) {
    const Json crd = customResourceDefinition(kind);
    ASSERT_EQ(items(at(crd, "spec", "versions")).size(), 2);
    for (const Json& version : items(at(crd, "spec", "versions"))) {
      expectDescribed(at(version, "schema", "openAPIV3Schema"), "");
    }
  }
}

}  // namespace
}  // namespace muster::api
