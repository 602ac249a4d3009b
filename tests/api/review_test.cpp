#include "api/review.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/queues.h"
#include "tests/api/objects.h"

namespace muster::api {
namespace {

using test::kueueObject;
using test::patched;

std::string faultsOf(const FieldErrors& errors) {
  std::string paths;
  for (const FieldError& error : errors) {
    // A reason alone begins with its path.
    paths += (paths.empty() ? "" : " ") +
             (error.path.empty() ? error.reason.substr(0, error.reason.find(": ")) : error.path);
  }
  return paths;
}

std::string quotaOf(const char* owner, const char* quota) {
  return fmt::format(
      "spec: {{{} resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: f, resources: "
      "[{{name: cpu, {}}}]}}]}}]}}",
      owner, quota);
}

std::string containerOf(const char* resources) {
  return fmt::format(
      "spec: {{podSets: [{{template: {{spec: {{containers: [{{resources: {}}}]}}}}}}]}}",
      resources);
}

struct Creation {
  const char* kind;
  std::string fields;
  // Empty if it is accepted.
  std::string faults;
};

TEST(Review, RefusesEachBadQueueAtTheFieldThatIsWrong) {
  const std::string quota = "spec.resourceGroups[0].flavors[0].resources[0].";
  const Creation cases[] = {
      {"ClusterQueue", quotaOf("", "nominalQuota: 0"), ""},
      {"ClusterQueue", quotaOf("", "nominalQuota: -1"), quota + "nominalQuota"},
      {"ClusterQueue", quotaOf("", "nominalQuota: 1K"), quota + "nominalQuota"},
      {"ClusterQueue", quotaOf("", "nominalQuota: 1, borrowingLimit: 1"), quota + "borrowingLimit"},
      {"ClusterQueue", quotaOf("cohortName: c,", "nominalQuota: 1, borrowingLimit: -1"),
       quota + "borrowingLimit"},
      {"ClusterQueue", quotaOf("cohortName: c,", "nominalQuota: 1, lendingLimit: 1"), ""},
      {"ClusterQueue", quotaOf("cohortName: c,", "nominalQuota: 1, lendingLimit: 2"),
       quota + "lendingLimit"},
      {"Cohort", quotaOf("parentName: c,", "nominalQuota: 1, lendingLimit: 2"), ""},
      {"Cohort", quotaOf("", "nominalQuota: 1, lendingLimit: 1"), quota + "lendingLimit"},
      {"Cohort", "spec: {resourceGroups: [{coveredResources: [a]}, {coveredResources: [a]}]}",
       "spec.resourceGroups[1].coveredResources[0]"},
      {"Cohort", "spec: {resourceGroups: [{flavors: [{name: f}]}, {flavors: [{name: f}]}]}",
       "spec.resourceGroups[1].flavors[0].name"},
      {"Cohort", "spec: {resourceGroups: [{coveredResources: [a], flavors: [{name: f}]}]}",
       "spec.resourceGroups[0].flavors[0].resources"},
      {"Cohort",
       "spec: {resourceGroups: [{coveredResources: [a], flavors: [{resources: [{name: b}]}]}]}",
       quota + "name"},
      {"Cohort", "spec: {fairSharing: {weight: 0}}", ""},
      {"Cohort", "spec: {fairSharing: {weight: 2n}}", ""},
      {"Cohort", "spec: {fairSharing: {weight: 1n}}", "spec.fairSharing.weight"},
      {"LocalQueue", "spec: {fairSharing: {weight: -1}}", "spec.fairSharing.weight"},
      {"ClusterQueue", "spec: {preemption: {borrowWithinCohort: {policy: LowerPriority}}}",
       "spec.preemption.borrowWithinCohort.policy"},
      {"ClusterQueue", "spec: {flavorFungibility: {preference: BorrowingOverPreemption}}",
       "spec.flavorFungibility.preference"},
      {"ClusterQueue",
       "spec: {admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [f]}]}}",
       "spec.admissionChecksStrategy.admissionChecks[0].onFlavors[0]"},
      {"ClusterQueue", "spec: {namespaceSelector: {matchExpressions: [{key: k, operator: In}]}}",
       "spec.namespaceSelector.matchExpressions[0].values"},
      {"ClusterQueue", "metadata: {annotations: {muster.dev/default-run-time: '5'}}",
       "metadata.annotations[muster.dev/default-run-time]"},
      {"ResourceFlavor", "spec: {nodeLabels: {a: 'b c'}}", "spec.nodeLabels[a]"},
      {"ResourceFlavor", "spec: {nodeTaints: [{key: k, effect: Never}]}",
       "spec.nodeTaints[0].effect"},
      {"ResourceFlavor", "spec: {tolerations: [{value: v}]}", "spec.tolerations[0].operator"},
      {"ResourceFlavor", "spec: {tolerations: [{operator: Exists, value: v}]}",
       "spec.tolerations[0].value"},
      {"ResourceFlavor", "spec: {tolerations: [{key: k, tolerationSeconds: 1}]}",
       "spec.tolerations[0].effect"},
      {"ResourceFlavor", "spec: {topologyName: t}", "spec.nodeLabels"},
      {"Topology", "spec: {levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: a}]}",
       "spec.levels[0].nodeLabel"},
      {"MultiKueueConfig", "spec: {clusters: [a, a]}", "spec.clusters[1]"},
      {"MultiKueueCluster", "spec: {clusterSource: {}}", "spec.clusterSource"},
      {"Workload", containerOf("{limits: {cpu: -1}}"),
       "spec.podSets[0].template.spec.containers[0].resources.limits[cpu]"},
      {"Workload", containerOf("{requests: {pods: 1}}"),
       "spec.podSets[0].template.spec.containers[0].resources.requests[pods]"},
      {"Workload", "spec: {podSets: [{template: {}, minCount: 2}]}", "spec.podSets[0].minCount"},
      {"Workload", "spec: {podSets: [{template: {}, minCount: 1}, {template: {}, minCount: 1}]}",
       "spec.podSets[1].minCount"},
      {"Workload", "spec: {priorityClassRef: {group: kueue.x-k8s.io, kind: PriorityClass}}",
       "spec.priority spec.priorityClassRef"},
      {"Workload", "metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: plain}}",
       "metadata.annotations[kueue.x-k8s.io/admission-gated-by]"},
      // The API server drops the status of a new object.
      {"Workload", "status: {reclaimablePods: [{name: none}]}", ""},
  };
  for (const auto& [kind, fields, faults] : cases) {
    EXPECT_EQ(faultsOf(validate(kueueObject(kind, fields), {}, Change::Create).errors), faults)
        << fields;
  }
}

TEST(Review, BoundsTheSizeOfAQueue) {
  const auto faults = [](int groups, int flavors, int resources) {
    JsonArray list;
    for (int g = 0; g < groups; ++g) {
      JsonArray covered;
      JsonArray quotas;
      JsonArray offered;
      for (int r = 0; r < resources; ++r) {
        covered.emplace_back(fmt::format("r{}-{}", g, r));
        quotas.push_back(JsonObject{{"name", covered.back()}});
      }
      for (int f = 0; f < flavors; ++f) {
        offered.push_back(JsonObject{{"name", fmt::format("f{}-{}", g, f)}, {"resources", quotas}});
      }
      list.push_back(JsonObject{{"coveredResources", covered}, {"flavors", offered}});
    }
    Json queue = kueueObject("ClusterQueue", "{}");
    ensure(queue, "spec", "resourceGroups") = list;
    return faultsOf(validate(queue, {}, Change::Create).errors);
  };
  EXPECT_EQ(faults(4, 64, 8), "");
  EXPECT_EQ(faults(1, 57, 9), "spec.resourceGroups[0]");
  EXPECT_EQ(faults(5, 52, 1), "spec.resourceGroups");
  EXPECT_EQ(faults(5, 1, 52), "spec.resourceGroups");
}

TEST(Review, GuardsAWorkloadThatHoldsQuota) {
  const Json old = kueueObject("Workload", R"(
spec:
  queueName: q
  priority: 1
  priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: low}
  podSets: [{name: main, count: 4, template: {spec: {overhead: {cpu: 1000m}}}}]
status:
  conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}]
  admission: {clusterQueue: q, podSetAssignments: [{name: main, count: 4}]}
  reclaimablePods: [{name: main, count: 2}]
  admissionChecks: [{name: c, state: Ready}]
)");
  const std::pair<const char*, const char*> cases[] = {
      {"spec: {active: false, priority: 9, priorityClassRef: {name: high}}", ""},
      {"spec: {podSets: [{name: main, count: 3, template: {metadata: {}, spec: {overhead: {cpu: "
       "1}}}}]}",
       ""},
      {"spec: {podSets: [{name: main, count: 5, template: {spec: {overhead: {cpu: 1}}}}]}",
       "spec.podSets[0].count"},
      {"spec: {podSets: [{name: main, count: 4, template: {spec: {overhead: {cpu: 2}}}}]}",
       "spec.podSets[0]"},
      {"spec: {podSets: [{name: main, count: 4, template: {}}]}", "spec.podSets[0]"},
      {"spec: {queueName: other}", "spec.queueName"},
      {"spec: {priorityClassRef: null}", "spec.priorityClassRef"},
      {"spec: {maximumExecutionTimeSeconds: 5}", "spec.maximumExecutionTimeSeconds"},
      {"metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: a.io/b}}",
       "metadata.annotations[kueue.x-k8s.io/admission-gated-by]"},
      {"status: {conditions: null, admission: null, reclaimablePods: null}", ""},
      {"status: {admission: null}", "status.admission"},
      {"status: {admission: {clusterQueue: other}}", "status.admission"},
      {"status: {admission: {podSetAssignments: [{name: main, count: 4, delayedTopologyRequest: "
       "Ready}]}}",
       ""},
      {"status: {admission: {podSetAssignments: [{name: main, count: 4, resourceUsage: {gpu: "
       "6}}]}}",
       "status.admission.podSetAssignments[0].resourceUsage[gpu] status.admission"},
      {"status: {reclaimablePods: [{name: main, count: 1}]}", "status.reclaimablePods"},
      {"status: {reclaimablePods: [{name: main, count: 5}]}", "status.reclaimablePods[0].count"},
      {"status: {admissionChecks: [{name: c, state: Ready, podSetUpdates: [{name: main}]}]}",
       "status.admissionChecks[0].podSetUpdates"},
      {"status: {admissionChecks: [{name: c, state: Retry, podSetUpdates: [{name: x}]}]}",
       "status.admissionChecks[0].podSetUpdates[0].name"},
      {"status: {clusterName: w}", "status.clusterName"},
  };
  for (const auto& [patch, faults] : cases) {
    const bool status = std::string_view(patch).starts_with("status");
    const Json object = patched(old, patch);
    EXPECT_EQ(
        faultsOf(validate(object, old, status ? Change::UpdateStatus : Change::Update).errors),
        faults)
        << patch;
    // Through the other endpoint, the API server discards the edit.
    EXPECT_EQ(
        faultsOf(validate(object, old, status ? Change::Update : Change::UpdateStatus).errors), "")
        << patch;
  }
}

TEST(Review, KeepsImmutableFields) {
  const std::array<const char*, 4> cases[] = {
      {"LocalQueue", "spec: {clusterQueue: a}", "spec: {clusterQueue: b}", "spec.clusterQueue"},
      {"AdmissionCheck", "spec: {controllerName: a}", "spec: {controllerName: b}",
       "spec.controllerName"},
      {"Topology", "spec: {levels: [{nodeLabel: a}]}", "spec: {levels: [{nodeLabel: b}]}",
       "spec.levels"},
      {"ResourceFlavor", "spec: {nodeLabels: {a: b}}", "spec: {nodeLabels: {a: c}}", ""},
      {"ResourceFlavor", "spec: {topologyName: t, nodeLabels: {a: b}}",
       "spec: {nodeLabels: {a: c}}", "spec.nodeLabels"},
      // A stored fault blocks no other edit.
      {"Cohort", "spec: {fairSharing: {weight: -1}}", "metadata: {finalizers: []}", ""},
  };
  for (const auto& [kind, fields, patch, faults] : cases) {
    const Json old = kueueObject(kind, fields);
    EXPECT_EQ(faultsOf(validate(patched(old, patch), old, Change::Update).errors), faults) << patch;
  }
}

TEST(Review, NamesWhatHasNoEffect) {
  const Creation cases[] = {
      {"ClusterQueue", "spec: {concurrentAdmissionPolicy: {migration: {}}}",
       "spec.concurrentAdmissionPolicy"},
      {"Workload",
       "spec: {preemptionGates: [{name: g}], podSets: [{template: {}, topologyRequest: {required: "
       "r}}]}",
       "spec.preemptionGates"},
      {"MultiKueueConfig", "spec: {clusters: [a], quotaManagement: Manual}", ""},
      {"MultiKueueConfig", "spec: {clusters: [a], quotaManagement: Automated}",
       "spec.quotaManagement"},
      {"MultiKueueCluster", "spec: {clusterSource: {clusterProfileRef: {name: p}}}",
       "spec.clusterSource.clusterProfileRef"},
  };
  for (const auto& [kind, fields, unsupported] : cases) {
    const Findings findings = validate(kueueObject(kind, fields), {}, Change::Create);
    EXPECT_EQ(faultsOf(findings.errors), "");
    EXPECT_EQ(faultsOf(findings.unsupported), unsupported);
  }
}

TEST(Review, DefaultsAreIdempotent) {
  Json queue = kueueObject("ClusterQueue", "spec: {fairSharing: {weight: 0.5}}");
  for (int round = 0; round < 2; ++round) {
    applyDefaults(queue, Change::Create, defaultConfig());
    EXPECT_EQ(queue, kueueObject("ClusterQueue", R"(
metadata: {finalizers: [kueue.x-k8s.io/resource-in-use]}
spec: {fairSharing: {weight: 500m}})"));
  }
}

TEST(QueueRules, AreReadFromAnnotationsAndMustMakeSense) {
  const auto rules =
      readQueueRules({.annotations = {{"muster.dev/min-runtime-before-preemption", "0"},
                                      {"muster.dev/longest-run-time", "1h30m"},
                                      {"muster.dev/allowed-priority-classes", "low, high"}}});
  ASSERT_TRUE(rules);
  EXPECT_EQ(*rules, (QueueRules{Duration(0), {}, std::chrono::minutes(90), {{"low", "high"}}}));
  const StringMap bad[] = {
      {{"muster.dev/min-runtime-before-preemption", "-1s"}},
      {{"muster.dev/longest-run-time", "10ms"}},
      {{"muster.dev/allowed-priority-classes", ""}},
      {{"muster.dev/allowed-priority-classes", "a,,b"}},
      {{"muster.dev/default-run-time", "2h"}, {"muster.dev/longest-run-time", "1h"}},
  };
  for (const StringMap& annotations : bad) {
    const auto refused = readQueueRules({.annotations = annotations});
    ASSERT_FALSE(refused);
    EXPECT_THAT(refused.error().message, testing::HasSubstr(annotations.begin()->first));
  }
}

}  // namespace
}  // namespace muster::api
