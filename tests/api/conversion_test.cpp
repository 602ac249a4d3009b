#include "api/conversion.h"

#include <random>

#include "api/review.h"
#include "tests/api/objects.h"

namespace muster::api {
namespace {

Json converted(Json object, const char* apiVersion) {
  EXPECT_TRUE(convert(object, apiVersion));
  return object;
}

struct Twins {
  const char* kind;
  const char* v1;
  const char* v2;
};

TEST(Conversion, GoesBothWaysWithoutLoss) {
  const Twins cases[] = {
      {"ClusterQueue", "{metadata: {name: q}, spec: {cohort: c, stopPolicy: Hold}}",
       "{metadata: {name: q}, spec: {cohortName: c, stopPolicy: Hold}}"},
      {"LocalQueue", "status: {flavorUsage: [{name: f}]}", "status: {flavorsUsage: [{name: f}]}"},
      {"Workload",
       "spec: {priorityClassName: p, priorityClassSource: scheduling.k8s.io/priorityclass}",
       "spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: p}}"},
      {"Workload",
       "spec: {priorityClassName: p, priorityClassSource: kueue.x-k8s.io/workloadpriorityclass}",
       "spec: {priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: p}}"},
      {"Workload", "status: {accumulatedPastExexcutionTimeSeconds: 5}",
       "status: {accumulatedPastExecutionTimeSeconds: 5}"},
      {"Workload",
       R"(status: {admission: {podSetAssignments: [{topologyAssignment: {levels: [r, h],
            domains: [{values: [a, z], count: 2}, {values: [a, b], count: 2}]}}]}})",
       R"(status: {admission: {podSetAssignments: [{topologyAssignment: {levels: [r, h],
            slices: [{domainCount: 2, podCounts: {universal: 2},
                      valuesPerLevel: [{universal: a}, {individual: {roots: [z, b]}}]}]}}]}})"},
      {"MultiKueueCluster", "spec: {kubeConfig: {location: s}}",
       "spec: {clusterSource: {kubeConfig: {location: s}}}"},
      {"MultiKueueCluster",
       "spec: {kubeConfig: {location: '', locationType: Secret}, clusterProfileRef: {name: p}}",
       "spec: {clusterSource: {clusterProfileRef: {name: p}}}"},
  };
  for (const auto& [kind, v1, v2] : cases) {
    const Json older = test::kueueObject(kind, v1, kV1beta1);
    const Json newer = test::kueueObject(kind, v2);
    EXPECT_EQ(converted(older, kV1beta2), newer) << v1;
    EXPECT_EQ(converted(newer, kV1beta1), older) << v2;
  }
}

TEST(Conversion, UpgradesWhatV1beta2NoLongerHas) {
  const Twins cases[] = {
      {"ClusterQueue",
       "spec: {admissionChecks: [a], admissionChecksStrategy: {admissionChecks: [{name: b}]}}",
       "spec: {admissionChecksStrategy: {admissionChecks: [{name: a}]}}"},
      {"ClusterQueue", "spec: {admissionChecksStrategy: {}}", "spec: {}"},
      {"ClusterQueue",
       "spec: {flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}}",
       "spec: {flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}}"},
      {"Cohort", "status: {fairSharing: {weightedShare: 1, admissionFairSharingStatus: {}}}",
       "status: {fairSharing: {weightedShare: 1}}"},
      {"Workload", "spec: {priorityClassName: p, priorityClassSource: ''}", "spec: {}"},
      {"Workload", "spec: {podSets: [{template: {}}]}",
       "spec: {podSets: [{template: {metadata: {}}}]}"},
  };
  for (const auto& [kind, v1, v2] : cases) {
    EXPECT_EQ(converted(test::kueueObject(kind, v1, kV1beta1), kV1beta2),
              test::kueueObject(kind, v2))
        << v1;
  }
}

TEST(Conversion, JoinsSlicesInOrderAndIgnoresAWildDomainCount) {
  const Json older = converted(test::kueueObject("Workload", R"(
spec: {preemptionGates: [{name: g}]}
status: {admission: {podSetAssignments: [{topologyAssignment: {levels: [h], slices: [
  {domainCount: 2, podCounts: {individual: [3, 1]},
   valuesPerLevel: [{individual: {prefix: n-, suffix: .x, roots: ["9", "1"]}}]},
  {domainCount: 2000000000, podCounts: {universal: 4}, valuesPerLevel: [{universal: m}]}]}}]}})"),
                               kV1beta1);
  EXPECT_EQ(older, test::kueueObject("Workload", R"(
spec: {}
status: {admission: {podSetAssignments: [{topologyAssignment: {levels: [h], domains: [
  {values: [n-9.x], count: 3}, {values: [n-1.x], count: 1}, {values: [m], count: 4}]}}]}})",
                                     kV1beta1));
}

TEST(Conversion, RefusesAnUnknownKindOrVersion) {
  Json object = test::kueueObject("Queue", "{}");
  EXPECT_FALSE(convert(object, kV1beta1));
  object = test::kueueObject("Workload", "{}");
  EXPECT_FALSE(convert(object, "kueue.x-k8s.io/v1"));
}

// Follows the schema, but puts a value of the wrong type here and there.
Json scrambled(const Json& schema, std::mt19937& random, int depth = 0) {
  static const Json kWrong = test::yaml("[null, 0, -1, 0.5, true, '', x, [], [null], [[]], {}]");
  const auto& properties = members(at(schema, "properties"));
  if (depth > 0 && (random() % 12 == 0 || (properties.empty() && at(schema, "items").is_null()))) {
    return items(kWrong)[random() % items(kWrong).size()];
  }
  if (properties.empty()) return JsonArray(2, scrambled(at(schema, "items"), random, depth + 1));
  JsonObject object;
  for (const auto& property : properties) {
    if (depth < 11 && (property.key() != "template" || random() % 8 == 0)) {
      object[property.key()] = scrambled(property.value(), random, depth + 1);
    }
  }
  return object;
}

// The webhook sees an object before the API server has checked it against the schema.
TEST(Conversion, AndReviewTakeAnObjectOfAnyShape) {
  std::mt19937 random(1);
  const Config config = defaultConfig();
  for (const Kind& kind : kinds()) {
    const Json crd = customResourceDefinition(kind);
    for (const Json& version : items(at(crd, "spec", "versions"))) {
      Json old;
      for (int round = 0; round < 30; ++round) {
        Json object = scrambled(at(version, "schema", "openAPIV3Schema"), random);
        ensure(object, "kind") = kind.resource.kind;
        ensure(object, "apiVersion") = isTrue(at(version, "storage")) ? kV1beta2 : kV1beta1;
        const auto change = static_cast<Change>(round == 0 ? 0 : 1 + (round % 2));
        EXPECT_NO_THROW(applyDefaults(object, change, config));
        EXPECT_NO_THROW(validate(object, old, change));
        EXPECT_NO_THROW(converted(converted(object, kV1beta2), kV1beta1));
        old = object;
      }
    }
  }
}

}  // namespace
}  // namespace muster::api
