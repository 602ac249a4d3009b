#include <gmock/gmock.h>

#include "api/well_known.h"
#include "engine/siting.h"
#include "insight/forecast/starts.h"
#include "tests/support/racks.h"

namespace muster::insight::forecast {
namespace {

using std::chrono::seconds;

constexpr Time kForecastNow{seconds(1'700'000'000)};

// One queue of 8 GPUs, and the run times of its jobs.
class Outlook {
 public:
  explicit Outlook(const api::ResourceFlavorSpec& flavor = {}, const StringMap& annotations = {}) {
    engine.setFlavor({{.key = {"", "f"}}, flavor});
    engine.setClusterQueue(
        {{.key = {"", "q"}, .annotations = annotations},
         {.resourceGroups = {{{"gpu"}, {{"f", {{"gpu", Quantity::whole(8)}}}}}},
          .namespaceSelector = LabelSelector{},
          .preemption = {.withinClusterQueue = api::PreemptionPolicy::LowerPriority}}});
    engine.setLocalQueue({{.key = {"ns", "q"}}, {"q"}});
  }

  engine::WorkloadEntry& add(const std::string& name, int gpus, std::optional<int> length,
                             Basis basis = Basis::ActiveDeadline) {
    if (length) runTimes_[name] = {seconds(*length), basis};
    return entries_.emplace_back(engine::WorkloadEntry{
        .key = {"ns", name},
        .uid = {name},
        .localQueue = "q",
        .arrival = entries_.size(),
        .demand = {{{.name = "main", .count = 1, .perPod = {{"gpu", Quantity::whole(gpus)}}}}}});
  }

  // Admits what has been added so far, so long ago.
  void admit(int ago) {
    for (const engine::WorkloadEntry& entry : entries_) engine.setWorkload(entry);
    const Time then = kForecastNow - seconds(ago);
    for (const engine::Admit& admit : engine.schedule(then).admissions) {
      std::ranges::find(entries_, admit.workload, &engine::WorkloadEntry::key)->reservation = {
          .admission = admit.admission, .reservedAt = then, .admittedAt = then};
    }
  }

  StartEstimates estimate(StartQuestion question = {}) {
    for (const engine::WorkloadEntry& entry : entries_) engine.setWorkload(entry);
    question.runTimeOf = [&](const Key& key) { return runTimes_[key.name]; };
    return estimateStarts(engine, kForecastNow, question);
  }

  engine::Engine engine{api::defaultConfig()};

 private:
  std::vector<engine::WorkloadEntry> entries_;
  std::map<std::string, RunTime> runTimes_;
};

// "start-end" in seconds from now.
std::string spanOf(const StartEstimates& estimates, const std::string& name) {
  const auto text = [](std::optional<Time> time) {
    return time ? std::to_string((*time - kForecastNow) / seconds(1)) : "?";
  };
  const StartEstimate& estimate = estimates.at({"ns", name});
  return text(estimate.start) + " to " + text(estimate.end);
}

TEST(StartEstimates, EachRestsOnTheWeakestRunTimeBeforeIt) {
  Outlook outlook;
  outlook.add("running", 6, 100);
  outlook.admit(40);
  outlook.add("small", 2, 500);
  outlook.add("second", 6, 30, Basis::History);
  outlook.add("third", 6, std::nullopt);
  outlook.add("last", 6, 10);
  const StartEstimates estimates = outlook.estimate();
  EXPECT_EQ(spanOf(estimates, "running"), "-40 to 60");
  EXPECT_EQ(spanOf(estimates, "small"), "0 to 500");
  EXPECT_EQ(spanOf(estimates, "second"), "60 to 90");
  EXPECT_EQ(spanOf(estimates, "third"), "90 to ?");
  EXPECT_EQ(spanOf(estimates, "last"), "? to ?");
  EXPECT_EQ(estimates.at({"ns", "small"}).basis, std::nullopt);
  EXPECT_EQ(estimates.at({"ns", "second"}).basis, Basis::ActiveDeadline);
  EXPECT_EQ(estimates.at({"ns", "third"}).basis, Basis::History);
  EXPECT_EQ(estimates.at({"ns", "last"}).basis, Basis::Unknown);
  EXPECT_EQ(outlook.engine.clusterQueueStatus("q").pendingWorkloads, 4);
}

TEST(StartEstimates, AVictimStartsAgainWithWhatIsLeftOfItsLimit) {
  Outlook outlook;
  outlook.add("victim", 8, 100).maximumExecutionTimeSeconds = 100;
  outlook.admit(40);
  outlook.add("urgent", 8, 200).priority = 1;
  outlook.add("after", 8, 10);
  const StartEstimates estimates = outlook.estimate();
  EXPECT_EQ(spanOf(estimates, "urgent"), "0 to 200");
  EXPECT_THAT(estimates.at({"ns", "urgent"}).preempts, testing::ElementsAre(Key{"ns", "victim"}));
  EXPECT_EQ(spanOf(estimates, "victim"), "-40 to 260");
  EXPECT_EQ(spanOf(estimates, "after"), "260 to 270");
}

TEST(StartEstimates, AnOverdueRunEndsNowAndAHeldWorkloadWaitsForItsTime) {
  Outlook outlook;
  outlook.add("overdue", 8, 10);
  outlook.admit(40);
  outlook.add("backing-off", 4, 10).held = true;
  outlook.add("next", 4, 10);
  EXPECT_EQ(spanOf(outlook.estimate(), "backing-off"), "? to ?");
  const StartEstimates estimates =
      outlook.estimate({.heldUntil = [](const Key&) { return kForecastNow + seconds(7); }});
  EXPECT_EQ(spanOf(estimates, "next"), "0 to 10");
  EXPECT_EQ(spanOf(estimates, "backing-off"), "7 to 17");
}

TEST(StartEstimates, TheRunStopsAtTheWorkloadAskedForOrAtItsBound) {
  Outlook outlook;
  for (int i = 0; i < 100; ++i) outlook.add(std::to_string(i), 8, 10);
  const StartEstimates estimates = outlook.estimate({.only = Key{"ns", "1"}});
  EXPECT_EQ(spanOf(estimates, "1"), "10 to 20");
  EXPECT_EQ(spanOf(estimates, "2"), "? to ?");
  EXPECT_EQ(spanOf(outlook.estimate(), "99"), "990 to 1000");
  EXPECT_EQ(spanOf(outlook.estimate({.mostSteps = 50}), "99"), "? to ?");
  EXPECT_EQ(spanOf(outlook.estimate({.outOfTime = [] { return true; }}), "99"), "? to ?");
}

TEST(StartEstimates, ThePodsOfAWorkloadThatEndsLeaveItsNodes) {
  Outlook outlook({.topologyName = "racks"});
  outlook.engine.setTopology({{.key = {"", "racks"}}, {{{"rack"}, {api::kHostnameLabel}}}});
  outlook.engine.setNode(std::make_shared<const api::Node>(test::nodeInRack("b1-r1-n1", 4)));
  const auto siting = std::make_shared<const engine::Siting>(engine::Siting{test::podWithGpus(4)});
  outlook.add("running", 4, 100).demand.podSets[0].siting = siting;
  outlook.admit(40);
  outlook.engine.countPod(test::podOnNode("b1-r1-n1", 4, {"ns", "running"}), +1);
  outlook.add("next", 4, 10).demand.podSets[0].siting = siting;
  EXPECT_EQ(spanOf(outlook.estimate(), "next"), "60 to 70");
}

TEST(RunTimes, TheLimitOrDeadlineComesFirstThenHistoryThenNothing) {
  RunHistory history;
  RunFacts facts{.likeness = likenessOf(Traits{"ns", "train-1", "q"})};
  EXPECT_EQ(estimateRunTime(facts, history), RunTime{});
  for (const int length : {10, 600, 30}) history.record(facts.likeness, seconds(length));
  EXPECT_EQ(describe(estimateRunTime(facts, history)), "the median of 3 similar runs, 30s");
  facts.activeDeadline = seconds(90);
  EXPECT_EQ(describe(estimateRunTime(facts, history)), "its activeDeadlineSeconds, 1m30s");
  facts.limit = seconds(91);
  EXPECT_EQ(estimateRunTime(facts, history).basis, Basis::ActiveDeadline);
  facts.limit = seconds(90);
  EXPECT_EQ(describe(estimateRunTime(facts, history)), "its maximum execution time, 1m30s");
}

TEST(RunTimes, TheClosestLikenessWinsAndNoneCrossesANamespaceOrSize) {
  RunHistory history;
  history.record(likenessOf(Traits{"ns", "train-x7k2p", "q", 1}), seconds(100));
  const auto lengthOf = [&](const Traits& traits) {
    return history.estimate(likenessOf(traits), {}).length;
  };
  EXPECT_EQ(lengthOf({"ns", "other", "q", 9}), std::nullopt);
  for (int i = 0; i < 2; ++i)
    history.record(likenessOf(Traits{"ns", "eval-1", "q", 2}), seconds(5));
  EXPECT_EQ(lengthOf({"ns", "eval-2", "q", 1}), seconds(100));
  EXPECT_EQ(lengthOf({"ns", "train-42", "q", 9}), seconds(100));
  EXPECT_EQ(lengthOf({"ns", "other", "q", 9}), seconds(5));
  EXPECT_EQ(lengthOf({"elsewhere", "eval-1", "q", 2}), std::nullopt);
  EXPECT_EQ(lengthOf({"ns", "eval-1", "q", 2, 8}), std::nullopt);
}

TEST(RunTimes, RunsThatAJobHasOutlastedSayNothingOfIt) {
  RunHistory history;
  const Likeness likeness = likenessOf(Traits{"ns", "train", "q"});
  for (const int length : {10, 20, 600}) history.record(likeness, seconds(length));
  EXPECT_EQ(describe(history.estimate(likeness, seconds(20))), "one similar run, 10m0s");
  EXPECT_EQ(history.estimate(likeness, seconds(600)), RunTime{});
}

TEST(RunTimes, TheHistoryIsBoundedAndKeepsWhatStillRuns) {
  RunHistory history;
  const Likeness regular = likenessOf(Traits{"ns", "nightly", "q"});
  for (std::uint64_t i = 1; i <= 3 * RunHistory::kMostKinds; ++i) {
    history.record({{i, 0, 0}}, seconds(1));
    if (i % 1000 == 0) history.record(regular, seconds(i));
  }
  EXPECT_LE(history.kinds(), RunHistory::kMostKinds);
  EXPECT_EQ(history.estimate({{1, 0, 0}}, {}), RunTime{});
  EXPECT_EQ(history.estimate(regular, {}), (RunTime{seconds(42'000), Basis::History, 15}));
}

TEST(RunTimes, AWorkloadGivesItsFactsAndOnlyASuccessIsRemembered) {
  api::Workload workload{.metadata = {.key = {"ns", "train"}}, .spec = {.podSets = {{}}}};
  workload.spec.podSets[0].podTemplate.activeDeadlineSeconds = 700;
  workload.status.accumulatedPastExecutionTimeSeconds = 100;
  workload.status.conditions = {
      {.type = "Admitted", .status = "True", .lastTransitionTime = kForecastNow - seconds(40)}};
  const RunFacts facts = runFactsOf(workload, {.defaultRunTime = seconds(900)}, 0, kForecastNow);
  EXPECT_EQ(facts.limit, seconds(800));
  EXPECT_EQ(facts.activeDeadline, seconds(700));
  EXPECT_EQ(runFactsOf(workload, {}, 50, kForecastNow).activeDeadline, seconds(50));
  workload.spec.podSets[0].podTemplate.activeDeadlineSeconds = 0;
  const RunFacts unlimited = runFactsOf(workload, {}, 0, kForecastNow);
  EXPECT_EQ(unlimited.elapsed, seconds(40));

  RunHistory history;
  workload.status.conditions.push_back({"Finished", "True", "Failed", "", kForecastNow});
  history.note(workload);
  EXPECT_EQ(history.kinds(), 0);
  workload.status.conditions.back().reason = "Succeeded";
  history.note(workload);
  EXPECT_EQ(history.estimate(unlimited.likeness, {}).length, seconds(40));
}

}  // namespace
}  // namespace muster::insight::forecast
