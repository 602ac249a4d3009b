#include "engine/requests.h"

#include <gmock/gmock.h>

#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

api::ContainerShape asking(const char* requests, const char* limits = "") {
  return {{resources(requests), resources(limits)}};
}

api::ContainerShape sidecar(const char* requests) {
  return {{resources(requests)}, true};
}

api::Workload workloadOf(const api::PodShape& pod, std::int32_t count = 1) {
  return {
      .spec = {{{.podTemplate = {std::make_shared<const api::PodShape>(pod)}, .count = count}}}};
}

Demand demandUnder(const api::PodShape& pod, const api::LimitRangeItem& item) {
  const api::Config config = api::defaultConfig();
  const api::LimitRange range{{.key = {"ns", "range"}}, {{item}}};
  const api::RuntimeClass kata{.overhead = {resources("cpu=250m")}};
  return demandOf(
      workloadOf(pod),
      {config, {std::make_shared<const api::LimitRange>(range)}, [&](const std::string& name) {
         return name == "kata" ? std::make_shared<const api::RuntimeClass>(kata) : nullptr;
       }});
}

TEST(Requests, APodCostsWhatTheSchedulerWillCount) {
  const api::LimitRangeItem defaults{.type = "Container",
                                     .defaultLimit = resources("memory=1Gi"),
                                     .defaultRequest = resources("cpu=100m")};
  const struct {
    const char* name;
    api::PodShape pod;
    const char* perPod;
    api::LimitRangeItem range = {};
  } cases[] = {
      {"containers add",
       {{asking("cpu=1"), asking("cpu=500m memory=500M")}},
       "cpu=1500m memory=500M"},
      {"a limit stands in", {{asking("cpu=1", "cpu=2 gpu=1")}}, "cpu=1 gpu=1"},
      {"the largest init container",
       {{asking("cpu=1 gpu=1")}, {asking("cpu=3"), asking("cpu=2")}},
       "cpu=3 gpu=1"},
      {"sidecars stay", {{asking("cpu=1")}, {sidecar("cpu=1"), sidecar("cpu=2")}}, "cpu=4"},
      {"an init container runs beside earlier sidecars only",
       {{asking("cpu=1")}, {sidecar("cpu=1"), asking("cpu=5"), sidecar("cpu=2")}},
       "cpu=6"},
      {"pod-level resources replace cpu but not devices",
       {.containers = {asking("cpu=1 gpu=1")},
        .resources = {resources("gpu=9"), resources("cpu=4")}},
       "cpu=4 gpu=1"},
      {"the class's overhead",
       {.containers = {asking("cpu=1")}, .runtimeClassName = "kata"},
       "cpu=1250m"},
      {"own overhead wins",
       {.containers = {asking("cpu=1")},
        .overhead = resources("cpu=1"),
        .runtimeClassName = "kata"},
       "cpu=2"},
      {"an unknown class", {.containers = {asking("cpu=1")}, .runtimeClassName = "other"}, "cpu=1"},
      {"rounding up", {{asking("cpu=100u memory=500m")}}, "cpu=1m memory=1"},
      {"defaults beat a limit", {{asking("", "cpu=2")}}, "cpu=100m memory=1Gi", defaults},
  };
  for (const auto& each : cases) {
    const Demand demand = demandUnder(each.pod, each.range);
    EXPECT_EQ(textOf(demand.podSets[0].perPod), each.perPod) << each.name;
    EXPECT_EQ(demand.problem, "") << each.name;
  }
}

TEST(Requests, APodThatWouldBeRefusedSaysWhy) {
  const struct {
    api::PodShape pod;
    api::LimitRangeItem range;
    const char* problem;
  } cases[] = {
      {{{asking("cpu=2", "cpu=1")}},
       {},
       "containers[0] asks for 2 of cpu, and requests must not exceed"},
      {{{asking("cpu=-1")}}, {}, "which is negative"},
      {{{asking("cpu=1", "cpu=3")}},
       {.type = "Container", .max = resources("cpu=2")},
       "above the max of 2 in LimitRange range"},
      {{{}, {asking("cpu=1")}},
       {.type = "Container", .min = resources("cpu=2")},
       "initContainers[0] asks for 1 of cpu, below the min"},
      {{{asking("cpu=2"), asking("cpu=2")}},
       {.type = "Pod", .max = resources("cpu=3")},
       "the pod asks for 4 of cpu"},
  };
  for (const auto& each : cases) {
    const Demand demand = demandUnder(each.pod, each.range);
    EXPECT_THAT(demand.problem, testing::HasSubstr(each.problem));
    EXPECT_FALSE(demand.unsupported);
  }
}

TEST(Requests, ExclusionsComeBeforeTransformationsWhichDoNotChain) {
  api::Config config = api::defaultConfig();
  config.resources.excludeResourcePrefixes = {"ignored"};
  config.resources.transformations = {
      {"mig", api::TransformationStrategy::Replace, "", resources("credits=5 cpu=-9")},
      {"vram", api::TransformationStrategy::Retain, "mig", resources("credits=500m")},
      {.input = "credits", .outputs = resources("chained=1")},
      {.input = "ignored.io", .outputs = resources("credits=100")}};
  const Demand demand =
      demandOf(workloadOf({{asking("cpu=1 mig=2 vram=8 ignored.io=1")}}), {config});
  EXPECT_EQ(textOf(demand.podSets[0].perPod), "cpu=1 credits=18 vram=8");
}

TEST(Requests, TotalsLeaveOutReclaimablePodsAndNeverWrap) {
  api::Config config = api::defaultConfig();
  api::Workload workload = workloadOf({{asking("cpu=2 memory=8E")}}, 5);
  workload.status.reclaimablePods = {{"main", 2}};
  const auto total = [&] { return resourceRequests(demandOf(workload, {config}))[0].resources; };
  EXPECT_EQ(textOf(total()), "cpu=6 memory=9223372036854775807");
  config.featureGates["ReclaimablePods"] = false;
  EXPECT_EQ(total().at("cpu").text(), "10");
}

TEST(Requests, ClaimsAndContradictoryPlacementAreInadmissibleAndAnIndexLabelIsNoRequest) {
  const api::Config config = api::defaultConfig();
  EXPECT_TRUE(demandOf(workloadOf({.claimTemplates = {"gpu"}}), {config}).unsupported);
  api::Workload workload = workloadOf({});
  workload.spec.podSets[0].topologyRequest = api::TopologyRequest{.podIndexLabel = "index"};
  EXPECT_EQ(demandOf(workload, {config}).podSets[0].siting, nullptr);
  workload.spec.podSets[0].topologyRequest->required = "rack";
  EXPECT_NE(demandOf(workload, {config}).podSets[0].siting, nullptr);
  EXPECT_FALSE(demandOf(workload, {config}).unsupported);
  workload.spec.podSets[0].topologyRequest->preferred = "rack";
  EXPECT_TRUE(demandOf(workload, {config}).unsupported);
}

}  // namespace
}  // namespace muster::engine::test
