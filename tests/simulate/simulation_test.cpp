#include "simulate/simulation.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "simulate/csv_trace.h"
#include "simulate/generator.h"
#include "simulate/report.h"

namespace muster::simulate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string queueYaml(std::string_view name, int gpus, std::string_view spec = "",
                      std::string_view annotations = "") {
  return fmt::format(R"(
---
{{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {{name: f}}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {{name: {}, annotations: {{{}}}}}
spec:
  namespaceSelector: {{}}
  resourceGroups:
  - coveredResources: [amd.com/gpu]
    flavors: [{{name: f, resources: [{{name: amd.com/gpu, nominalQuota: {}}}]}}]
  {}
)",
                     name, annotations, gpus, spec);
}

Setup setupOf(const std::string& manifests) {
  Setup setup{.name = "test", .config = api::defaultConfig()};
  const auto applied = applyManifests(setup, manifests, "q.yaml");
  EXPECT_TRUE(applied) << applied.error().message;
  complete(setup);
  return setup;
}

Trace traceOf(const std::string& csv) {
  return *readCsvTrace(csv, "t.csv", {});
}

// "name@seconds" for each start.
std::string startsOf(const std::string& manifests, const std::string& csv) {
  const Trace trace = traceOf(csv);
  const Result<Run> run = play(setupOf(manifests), trace, {});
  if (!run) return run.error().message;
  std::vector<std::string> words;
  for (const Start& start : run->starts) {
    words.push_back(fmt::format("{}@{}", trace.jobs[start.job].name,
                                (start.at - run->from) / std::chrono::seconds(1)));
  }
  return fmt::to_string(fmt::join(words, " "));
}

TEST(Simulate, TheThreeWaysToQueueDifferAsTheyShould) {
  const std::string csv =
      "name,submit,duration,limit,gpus\n"
      "old,0,100,100,8\nbig,10,100,100,16\nshort,20,50,50,8\nlong,80,200,200,8\n";
  EXPECT_EQ(startsOf(queueYaml("q", 16), csv), "old@0 short@20 long@80 big@280");
  EXPECT_EQ(startsOf(queueYaml("q", 16, "queueingStrategy: StrictFIFO"), csv),
            "old@0 big@100 short@200 long@200");
  EXPECT_EQ(startsOf(queueYaml("q", 16, "", R"(muster.dev/backfill: "true")"), csv),
            "old@0 short@20 big@100 long@200");
}

// a owns 8 GPUs and b 8. b borrows a's for an hour, is preempted, and starts over when a is done.
TEST(Simulate, FiguresFollowFromWhatHappened) {
  const std::string manifests =
      queueYaml("a", 8, "cohortName: all\n  preemption: {reclaimWithinCohort: Any}") +
      queueYaml("b", 8, "cohortName: all");
  const auto run =
      *play(setupOf(manifests), traceOf("queue,submit,duration,gpus\nb,0,2h,16\na,1h,1h,4\n"),
            {.stopTime = std::chrono::hours(1)});
  EXPECT_EQ(run.until - run.from, std::chrono::hours(3));
  EXPECT_THAT(
      tableOf({run}, false, ""),
      ElementsAre(
          testing::_, ElementsAre("a", "8", "1", "60m", "60m", "60m", "16.7%", "0", "0.0", "50.0%"),
          ElementsAre("b", "8", "1", "60m", "60m", "60m", "133.3%", "1", "32.0", "66.7%"),
          ElementsAre("TOTAL", "16", "2", "60m", "60m", "60m", "75.0%", "1", "32.0", "62.5%")));
  EXPECT_EQ(run.total.largeWaits.count, 1);
  EXPECT_NEAR(run.total.gpusHeld.front(), 16, 1e-6);
  EXPECT_NEAR(run.total.gpusHeld.back(), 4, 1e-6);
  EXPECT_NEAR(run.total.gpusWaiting.back(), 16, 1e-6);
}

TEST(Simulate, JobsThatNeverStartOrReachTheirLimitAreReported) {
  const auto run =
      *play(setupOf(queueYaml("q", 8, "queueingStrategy: StrictFIFO")),
            traceOf("submit,duration,limit,gpus\n0,100,10,8\n1,1,,9\n2,1,,1\n3,1,,1\n"), {});
  EXPECT_THAT(
      remarksOn(run),
      ElementsAre(HasSubstr("2 of 4 jobs never started: it fits an empty cluster"),
                  HasSubstr("1 of 4 jobs never started: insufficient quota for amd.com/gpu"),
                  "1 of 4 jobs reached their limit and were stopped"));
  EXPECT_EQ(run.until - run.from, std::chrono::seconds(10));
}

TEST(Simulate, ARowThatNamesWhatIsNotThereIsAnError) {
  const std::string two = queueYaml("a", 8) + queueYaml("b", 8);
  EXPECT_EQ(startsOf(two, "queue,submit,duration,gpus\na,0,1,1\nc,0,1,1"),
            R"(t.csv: row 3: there is no queue "c")");
  EXPECT_EQ(startsOf(two, "submit,duration,gpus\n0,1,1"),
            "t.csv: row 2: it names no queue, and there are several");
  EXPECT_EQ(startsOf(queueYaml("a", 8), "priority,submit,duration,gpus\nhigh,0,1,1"),
            R"(t.csv: row 2: there is no WorkloadPriorityClass "high")");
}

TEST(Simulate, PrioritiesAndRacksCount) {
  std::string manifests = queueYaml("q", 64) + R"(
---
{apiVersion: kueue.x-k8s.io/v1beta1, kind: WorkloadPriorityClass, metadata: {name: high}, value: 9}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: racks}
spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: f}
spec: {topologyName: racks, nodeLabels: {pool: gpu}}
)";
  for (const char* node : {"a1", "a2", "b1"}) {
    manifests += fmt::format(R"(---
apiVersion: v1
kind: Node
metadata: {{name: {0}, labels: {{pool: gpu, rack: {1}, kubernetes.io/hostname: {0}}}}}
status: {{allocatable: {{amd.com/gpu: 8, pods: 110}}, conditions: [{{type: Ready, status: "True"}}]}}
)",
                             node, node[0]);
  }
  EXPECT_EQ(startsOf(manifests,
                     "name,submit,duration,pods,gpus,topology,priority\n"
                     "low,0,10,2,8,rack,-1\nhigh,0,10,2,8,rack,high\none,0,10,1,8,,\n"),
            "high@0 one@0 low@10");
}

TEST(Simulate, AManifestThatTheWebhookWouldRefuseIsAnError) {
  simulate::Setup setup;
  const auto applied =
      applyManifests(setup, queueYaml("q", 8, "", "muster.dev/backfill: maybe"), "q.yaml");
  ASSERT_FALSE(applied);
  EXPECT_THAT(applied.error().message, testing::StartsWith("q.yaml: line 5: ClusterQueue q: "));
}

TEST(Simulate, AGeneratedTraceIsRepeatableAndOffersItsLoadToEachQueue) {
  const auto setup = setupOf(queueYaml("a", 64) + queueYaml("b", 16));
  const Trace trace = *generateTrace(setup, {.jobs = 3000, .load = 0.5});
  const auto run = *play(setup, trace, {});
  EXPECT_EQ(run.total.neverStarted + run.total.stoppedByLimit, 0);
  EXPECT_NEAR(*run.total.utilisation, 0.5, 0.1);
  EXPECT_NEAR(*run.queues.at("b").utilisation, 0.5, 0.2);
  EXPECT_EQ(generateTrace(setup, {.jobs = 3000, .load = 0.5})->jobs.back().submit,
            trace.jobs.back().submit);
  EXPECT_NE(generateTrace(setup, {3000, 2, 0.5})->jobs.back().submit, trace.jobs.back().submit);
}

TEST(Simulate, EstimatesUseOnlyWhatHadFinishedByThen) {
  const auto run = *play(setupOf(queueYaml("q", 1)),
                         traceOf("name,submit,duration,gpus\n"
                                 "x-1,0,100,1\nx-2,10,130,1\nx-3,110,500,1\n"),
                         {.checkEstimates = true});
  // x-2 has nothing to go on. x-3 expects x-2 to take x-1's 100 s, and starts 30 s later.
  EXPECT_EQ(run.estimates->startsAsked, 2);
  EXPECT_EQ(run.estimates->startErrors.count, 1);
  EXPECT_EQ(run.estimates->startErrors.worst, 30);
  EXPECT_EQ(run.estimates->runErrors.worst, 400);
  EXPECT_EQ(run.estimates->runsWithinDouble, 0);
}

TEST(Simulate, TwoRunsStandSideBySideAndNamesStayText) {
  Trace trace = traceOf("name,submit,duration,gpus\nj\xE9,0,100,8\nk,0,100,8\n");
  trace.source = "<script>";
  std::vector runs{*play(setupOf(queueYaml("q", 8)), trace, {}),
                   *play(setupOf(queueYaml("q", 16)), trace, {})};
  runs.back().name = "a&b";
  EXPECT_THAT(tableOf(runs, false, " -> ")[1],
              ElementsAre("q", "8 -> 16", "2", "0s", "100s -> 0s", "100s -> 0s", "100.0%", "0",
                          "0.0", "100.0%"));
  const std::string page = pageOf(trace, runs);
  EXPECT_THAT(page, testing::AllOf(HasSubstr("&#60;script&#62;"), HasSubstr("a&#38;b"),
                                   HasSubstr("<polyline")));
  EXPECT_THAT(page, testing::Not(testing::AnyOf(HasSubstr("<script"), HasSubstr("nan"),
                                                HasSubstr("http:"))));
  EXPECT_TRUE(parseJson(serialize(documentOf(trace, runs, true))));
}

}  // namespace
}  // namespace muster::simulate
