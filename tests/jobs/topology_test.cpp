#include "jobs/topology.h"

#include <gmock/gmock.h>

#include "jobs/gated/marks.h"
#include "jobs/placement.h"
#include "tests/jobs/job_builder.h"

namespace muster::jobs {
namespace {

api::PodSet annotatedPodSet(const std::string& name, std::int32_t count, const StringMap& given,
                            const Ranking& ranking = {}) {
  api::PodSet podSet{.name = name, .count = count};
  for (const auto& [key, value] : given) {
    podSet.podTemplate.annotations["kueue.x-k8s.io/podset-" + key] = value;
  }
  podSet.topologyRequest = topologyRequestOf(podSet.podTemplate, ranking);
  return podSet;
}

TEST(TopologyAnnotations, ARefusalNamesTheAnnotationAndTheCause) {
  const char* layers = "slice-required-topology-constraints";
  const std::pair<StringMap, const char*> rows[] = {
      {{{"required-topology", "rack"}}, nullptr},
      {{{layers, R"([{"topology": "block", "size": 8}, {"topology": "rack", "size": 4}])"}},
       nullptr},
      {{{"required-topology", "rack"}, {"preferred-topology", "rack"}},
       "podset-preferred-topology: cannot go with a required level"},
      {{{"required-topology", "rack"}, {"unconstrained-topology", "true"}},
       "podset-unconstrained-topology: cannot go with"},
      {{{"unconstrained-topology", "maybe"}}, "must be \"true\" or \"false\""},
      {{{"required-topology", "a rack"}}, "\"a rack\" cannot name a level"},
      {{{"slice-required-topology", "rack"}}, "podset-slice-size: must be above 0"},
      {{{"slice-size", "2"}}, "podset-slice-size: needs the level"},
      {{{"slice-required-topology", "rack"}, {"slice-size", "9"}}, "larger than the pod set"},
      {{{layers, "rack=4"}}, "must list 1 to 3 layers"},
      {{{layers, R"([{"topology": "block", "size": 8}, {"topology": "rack", "size": 3}])"}},
       "slices of 8 cannot be cut into slices of 3"},
      {{{"group-name", "g"}}, "needs a required or preferred level"},
      {{{"group-name", "g"}, {"required-topology", "rack"}}, "and g has 1"},
  };
  for (const auto& [annotations, refusal] : rows) {
    const auto refusals = topologyRefusals({annotatedPodSet("main", 8, annotations)}, true);
    if (refusal == nullptr) {
      EXPECT_THAT(refusals, testing::IsEmpty());
    } else {
      EXPECT_THAT(refusals, testing::ElementsAre(testing::HasSubstr(refusal)));
    }
  }
}

TEST(TopologyAnnotations, AGroupIsALeaderAndWorkersThatAskAlike) {
  const auto refusalsOf = [](std::int32_t leaders, const char* level) {
    return topologyRefusals(
        {annotatedPodSet("leader", leaders, {{"group-name", "g"}, {"required-topology", level}}),
         annotatedPodSet("worker", 4, {{"group-name", "g"}, {"required-topology", "rack"}})},
        true);
  };
  EXPECT_THAT(refusalsOf(1, "rack"), testing::IsEmpty());
  EXPECT_THAT(refusalsOf(2, "rack"), testing::Contains(testing::HasSubstr("with one pod")));
  EXPECT_THAT(refusalsOf(1, "block"), testing::Contains(testing::HasSubstr("the same level")));
}

TEST(TopologyRanks, FollowTheJobsOwnLabels) {
  const StringMap inRack{{"required-topology", "rack"}};
  const api::PodSet jobSet = annotatedPodSet("w", 8, inRack, {"pod", "job", 2});
  EXPECT_EQ(rankOf({{"pod", "1"}, {"job", "1"}}, jobSet), 5);
  EXPECT_EQ(rankOf({{"pod", "4"}, {"job", "0"}}, jobSet), std::nullopt);
  EXPECT_EQ(rankOf({{"pod", "1"}}, jobSet), std::nullopt);
  const api::PodSet workers = annotatedPodSet("worker", 3, inRack, {gated::kLeaderSetWorker});
  EXPECT_EQ(rankOf({{gated::kLeaderSetWorker, "1"}}, workers), 0);
  EXPECT_EQ(rankOf({{kCompletionIndex, "7"}, {kIndexOffset, "2"}}, {}), 5);
}

TEST(TopologyGate, IsAddedByAStartThatPlacesAndTakenOutByTheStop) {
  const Json object = test::jobJson();
  api::Workload workload = test::workloadFor(object);
  workload.status.admission =
      api::Admission{"q", {{.topologyAssignment = api::TopologyAssignment{}}}};
  const auto placed = admittedPlacements(test::readJob(object), workload, {}, api::defaultConfig());
  ASSERT_TRUE(placed);
  EXPECT_THAT(placed->front().schedulingGates, testing::ElementsAre(gated::kTopologyGate));

  Json started = object;
  applyMergePatch(started, batchJob().start(test::readJob(object), *placed).body);
  for (const api::Workload* known : std::vector<const api::Workload*>{&workload, nullptr}) {
    EXPECT_THAT(originalPlacements(test::readJob(started), known).front().schedulingGates,
                testing::IsEmpty());
  }
}

}  // namespace
}  // namespace muster::jobs
