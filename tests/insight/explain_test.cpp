#include <gmock/gmock.h>

#include <random>

#include "api/budget.h"
#include "tests/insight/explain_scene.h"

namespace muster::insight::explain::test {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kPreempts = "preemption: {withinClusterQueue: LowerPriority}";
constexpr const char* kBackfills = R"(muster.dev/backfill: "true")";

std::vector<std::string> namesOf(const Holders& holders) {
  std::vector<std::string> names;
  names.reserve(holders.first.size());
  for (const Holder& each : holders.first) names.push_back(each.party.workload.name);
  return names;
}

// Empty if there is no such change.
std::string changeOf(const Explanation& explanation, std::string_view type) {
  const auto found = std::ranges::find(explanation.changes, type, &Change::type);
  return found != explanation.changes.end() ? found->message : "";
}

TEST(Explain, AShortageOfQuotaHasLiveAmountsHoldersChangesAndAStart) {
  Yard yard;
  yard.queue("a", 16, kPreempts);
  yard.submit({"slow", 4, 1, "a", 900});
  yard.submit({"quick", 6, 1, "a", 60});
  yard.submit({"big", 2, 8, "a", 100});
  const Explanation big = yard.explain("big");
  EXPECT_EQ(big.state + big.reason, "WaitingQuota");
  EXPECT_EQ(
      big.message,
      "It needs 16 x.io/gpu of flavor h100, and 6 are free: ClusterQueue a has a quota of 16");
  EXPECT_EQ(big.position, 1U);
  EXPECT_THAT(namesOf(big.holders), ElementsAre("quick", "slow"));
  EXPECT_EQ(big.holders.first[0].end, kNoon + seconds(60));
  EXPECT_EQ(changeOf(big, "FewerPods"), "Ask for 3 pods instead of 8");
  EXPECT_THAT(changeOf(big, "Priority"), HasSubstr("=medium, which preempts 2 Workloads"));
  EXPECT_THAT(changeOf(big, "MoreQuota"), HasSubstr("x.io/gpu from 16 to 26 in flavor h100"));
  EXPECT_EQ(big.estimate.start, kNoon + seconds(900));
  EXPECT_EQ(big.estimate.end, kNoon + seconds(1000));
  EXPECT_EQ(big.estimate.basis, "Limits");
  EXPECT_EQ(yard.explain("slow").estimate.end, kNoon + seconds(900));
}

TEST(Explain, WithNothingToGoOnTheStartIsUnknownAndSaysWhy) {
  Yard yard;
  yard.queue("a", 8);
  yard.submit({"endless", 6});
  yard.submit({"waits", 4});
  yard.submit({"giant", 9});
  const Explanation waits = yard.explain("waits");
  EXPECT_EQ(waits.estimate.basis, "Unknown");
  EXPECT_FALSE(waits.estimate.start);
  EXPECT_THAT(waits.estimate.restsOn, HasSubstr("no maximum execution time"));
  EXPECT_EQ(changeOf(waits, "SmallerPods"), "Ask for 2 x.io/gpu instead of 4");
  const Explanation giant = yard.explain("giant");
  EXPECT_THAT(giant.message, HasSubstr("so it never fits"));
  EXPECT_THAT(giant.holders.first, IsEmpty());
  EXPECT_EQ(giant.estimate.restsOn, "the end of no job would let it in");
  // `waits` takes 4 of any raise first.
  EXPECT_THAT(changeOf(giant, "MoreQuota"), HasSubstr("from 8 to 19"));
}

TEST(Explain, OthersOfTheCohortHoldWhatItNeedsOnlyWhileItMayBorrow) {
  Yard yard;
  yard.queue("a", 4, "cohortName: all", "", "borrowingLimit: 4");
  yard.queue("b", 12, "cohortName: all");
  yard.submit({"own", 2});
  yard.submit({"theirs", 12, 1, "b"});
  yard.submit({"borrows", 4});
  yard.submit({"capped", 7});
  EXPECT_THAT(namesOf(yard.explain("borrows").holders), ElementsAre("theirs", "own"));
  EXPECT_THAT(yard.explain("borrows").message, HasSubstr("can reach 8 in cohort all"));
  EXPECT_THAT(namesOf(yard.explain("capped").holders), ElementsAre("own"));
}

TEST(Explain, NamesComeOnlyFromReadableNamespaces) {
  Yard yard;
  yard.queue("a", 4, "cohortName: all, preemption: {reclaimWithinCohort: Any}");
  yard.queue("hush", 0, "cohortName: all");
  yard.submit({"codename", 4, 1, "hush"}).metadata.ownerReferences = {{"", "Job", "codeword"}};
  const Explanation mine = yard.preview({"mine", 4});
  EXPECT_EQ(mine.state + mine.reason, "NotSubmittedPreempting");
  EXPECT_EQ(mine.estimate.start, kNoon);
  EXPECT_EQ(namespacesNamedIn(mine), Namespaces{"hush"});
  EXPECT_THAT(serialize(toJson(mine, {"hush"})), HasSubstr("codeword"));
  const std::string redacted = serialize(toJson(mine, {"a"}));
  EXPECT_THAT(redacted, Not(HasSubstr("code")));
  EXPECT_THAT(redacted, Not(HasSubstr("hush")));
  EXPECT_THAT(redacted, HasSubstr(R"("hidden":true,"holds":{"x.io/gpu":"4"})"));
  EXPECT_EQ(yard.explain("codename", "hush").state, "Running");
}

TEST(Explain, OneThatFitsInAStrictQueueIsToldWhomItIsBehind) {
  Yard yard;
  yard.queue("a", 8, "queueingStrategy: StrictFIFO");
  yard.submit({"runs", 4, 1, "a", 60});
  yard.submit({"head", 8, 1, "a", 30});
  yard.submit({"small"});
  const Explanation small = yard.explain("small");
  EXPECT_EQ(small.reason, "Order");
  EXPECT_EQ(small.position, 2U);
  EXPECT_EQ(small.behind.value().workload.name, "head");
  EXPECT_THAT(namesOf(small.holders), ElementsAre("runs"));
  EXPECT_EQ(small.changes.size(), 1U);
  EXPECT_THAT(changeOf(small, "Priority"), HasSubstr("=medium"));
  EXPECT_EQ(small.estimate.start, kNoon + seconds(90));
}

TEST(Explain, AReservationIsNamedWithTheLimitThatPassesIt) {
  Yard yard;
  yard.queue("a", 8, "", kBackfills);
  yard.submit({"runs", 4, 1, "a", 100});
  yard.submit({"head", 8, 1, "a", 30});
  yard.submit({"small", 1, 1, "a", 500});
  EXPECT_THAT(yard.explain("head").message,
              HasSubstr("It has a reservation from " + formatTime(kNoon + seconds(100))));
  const Explanation small = yard.explain("small");
  EXPECT_EQ(small.reason, "Reservation");
  EXPECT_EQ(small.behind.value().workload.name, "head");
  EXPECT_THAT(changeOf(small, "TimeLimit"), HasSubstr("max-exec-time-seconds=90"));
  EXPECT_EQ(small.estimate.start, kNoon + seconds(130));
  EXPECT_EQ(yard.preview({"brief", 1, 1, "a", 90}).reason, "Fits");
}

TEST(Explain, AFlavorThatThePodsCannotUseIsNamedWithAQueueThatServes) {
  Yard yard;
  yard.flavor("h100", "nodeLabels: {gpu: h100}");
  yard.queue("a", 8);
  yard.submit({.name = "picky", .podFields = "nodeSelector: {gpu: a100}"});
  EXPECT_EQ(yard.explain("picky").reason, "Flavor");
  EXPECT_THAT(yard.explain("picky").message, HasSubstr("h100 doesn't match"));

  yard.queue("b", 16);
  yard.localQueue({"a", "roomy"}, "b");
  yard.submit({"wide", 12});
  EXPECT_EQ(changeOf(yard.explain("wide"), "OtherQueue"), "Submit it to LocalQueue roomy");
}

TEST(Explain, ASpentBudgetSaysWhenItsPeriodTurns) {
  Yard yard;
  yard.queue("a", 8);
  yard.submit({"runs", 8, 1, "a", 60});
  const std::string spent = api::spentMessage({"a", {}, 10}, kNoon + seconds(5000));
  yard.picture.engine.setHold({"a", "a"}, {{"x.io/gpu"}, spent});
  yard.submit({"held"});
  const Explanation held = yard.explain("held");
  EXPECT_EQ(held.reason, "Budget");
  EXPECT_FALSE(held.estimate.start);
  EXPECT_THAT(held.estimate.restsOn, HasSubstr(formatTime(kNoon + seconds(5000))));
  EXPECT_THAT(changeOf(held, "MoreBudget"), HasSubstr(api::annotations::kBudget));
}

TEST(Explain, APreemptorOfTheSameNamespaceKeepsItsNameWhenItIsGone) {
  Yard yard;
  yard.queue("a", 8);
  api::WorkloadStatus& status = yard.submit({"victim"}).status;
  status.conditions.push_back({"Evicted", "False", "QuotaReserved", "", kNoon});
  status.conditions.push_back(
      {"LastEviction", "True", "Preempted",
       "Preempted for a Workload (UID: u) of ClusterQueue a: InClusterQueue; that is Job/urgent",
       kNoon - seconds(70)});
  const Eviction past = yard.explain("victim").eviction.value();
  EXPECT_EQ(past.time, kNoon - seconds(70));
  EXPECT_THAT(past.message, HasSubstr("outranks it in its ClusterQueue"));
  EXPECT_EQ(past.preemptor.value().ownerName, "urgent");
  EXPECT_EQ(past.preemptor->workload.ns, "a");
}

TEST(Explain, OneOutlookAnswersForQueuesThatShareNothing) {
  Yard yard;
  for (const char* queue : {"a", "b"}) {
    yard.queue(queue, 8);
    yard.submit({fmt::format("{}-runs", queue), 8, 1, queue, *queue == 'a' ? 100 : 10});
    yard.submit({fmt::format("{}-waits", queue), 8, 1, queue});
    yard.submit({fmt::format("{}-last", queue), 8, 1, queue});
  }
  for (const char* first : {"a-waits", "a-last"}) {
    Outlook outlook = yard.outlook();
    outlook.startOf({"a", first});
    EXPECT_EQ(outlook.startOf({"b", "b-waits"}).start, kNoon + seconds(10));
    EXPECT_EQ(outlook.startOf({"a", "a-waits"}).start, kNoon + seconds(100));
    EXPECT_FALSE(outlook.startOf({"a", "a-last"}).start);
  }
}

// The list runs the engine to its end, and an explanation only as far as it must.
TEST(Explain, TheListAgreesWithEachExplanationAndFewerPodsIsTheMostThatGetIn) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 chance(seed);
    const auto upTo = [&](unsigned most) { return static_cast<int>(chance() % most) + 1; };
    Yard yard;
    yard.queue("a", 16, seed % 3 == 0 ? "queueingStrategy: StrictFIFO" : "",
               seed % 3 == 1 ? kBackfills : "");
    for (int job = 0; job < 10; ++job) {
      yard.submit({fmt::format("job-{}", job), upTo(2), upTo(7), "a", upTo(300)});
    }
    Outlook outlook = yard.outlook();
    for (const Row& row : listEstimates(outlook, "a")) {
      const Explanation one = yard.explain(row.workload->metadata.key.name);
      EXPECT_EQ(std::tie(row.state, row.position, row.estimate.start, row.estimate.end),
                std::tie(one.state, one.position, one.estimate.start, one.estimate.end));
      EXPECT_EQ(row.estimate.start.has_value(), row.state == "Waiting");
    }
    int most = 0;
    while (yard.preview({"new", 1, most + 1, "a", 20}).reason == "Fits") ++most;
    EXPECT_EQ(
        changeOf(yard.preview({"new", 1, 17, "a", 20}), "FewerPods"),
        most == 0 ? "" : fmt::format("Ask for {} pod{} instead of 17", most, most > 1 ? "s" : ""));
  }
}

}  // namespace
}  // namespace muster::insight::explain::test
