#include "multikueue/plan.h"

#include <gmock/gmock.h>

#include "multikueue/dispatchers.h"

namespace muster::multikueue {
namespace {

using namespace std::chrono_literals;
using api::CheckState;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Time kReserved{1000s};

void setTrue(api::Workload& workload, const char* type, Time when = kReserved,
             const char* reason = "Because") {
  api::setCondition(workload.status.conditions, {type, "True", reason, "it is so", when});
}

class Planning : public testing::Test {
 protected:
  Planning() {
    workload.metadata.uid = {"u"};
    workload.status.admission.emplace();
    workload.status.admissionChecks = {{.name = "far"}};
    setTrue(workload, "QuotaReserved");
  }

  Plan plan() const {
    return planFor({workload, config, now, workload.status.admissionChecks.front(), clusters,
                    sights, subject});
  }
  api::AdmissionCheckState answer() const { return plan().dispatch.answer.value(); }

  // An admitted copy of the present attempt.
  api::Workload& admitOn(std::size_t index, Time when = kReserved) {
    const auto copy = std::make_shared<api::Workload>();
    copy->metadata.annotations[kAttempt] = attemptOf(workload);
    copy->status.admission.emplace();
    setTrue(*copy, "QuotaReserved");
    setTrue(*copy, "Admitted", when);
    sights[index].copy = copy;
    return *copy;
  }

  api::Workload& runOnB() {
    workload.status.clusterName = std::string("b");
    setTrue(workload, "Admitted");
    return admitOn(1);
  }

  void lose(std::size_t index) {
    sights[index] = {.cluster = clusters[index], .lostSince = now, .trouble = "refused"};
  }

  api::Config config = api::defaultConfig();
  api::Workload workload;
  Time now = kReserved;
  std::vector<std::string> clusters = {"a", "b", "c"};
  std::vector<Sight> sights = {{"a", true}, {"b", true}, {"c", true}};
  Subject subject{.kind = &api::kJobs};
};

TEST_F(Planning, TheEarliestAdmissionWinsAndNothingRunsUntilThatIsStored) {
  admitOn(0, kReserved + 2s);
  admitOn(2, kReserved + 1s);
  EXPECT_EQ(plan().dispatch.winner, std::nullopt) << "the nominations are not stored yet";
  workload.status.nominatedClusterNames = *plan().dispatch.nominated;
  EXPECT_EQ(plan().dispatch.winner, "c");
  EXPECT_EQ(answer().state, CheckState::Ready);
  EXPECT_THAT(plan().orders, testing::Each(Order::Offer));
  runOnB();
  EXPECT_THAT(plan().orders, ElementsAre(Order::Nothing, Order::Run, Order::Nothing));
}

TEST_F(Planning, WhatAnEarlierRunLeftIsClearedAndCannotWin) {
  workload.status.nominatedClusterNames = clusters;
  admitOn(0);
  workload.status.schedulingStats.evictions = {{.count = 1}};
  admitOn(1);
  sights[1].objects.push_back(std::make_shared<Remote>());
  EXPECT_EQ(plan().dispatch.winner, std::nullopt);
  EXPECT_THAT(plan().orders, ElementsAre(Order::Nothing, Order::Nothing, Order::Offer));
}

TEST_F(Planning, ADeactivatedWorkloadIsNotOfferedWhileItsEvictionIsOnItsWay) {
  workload.status.nominatedClusterNames = clusters;
  admitOn(0);
  workload.spec.active = false;
  EXPECT_EQ(plan().dispatch.winner, std::nullopt);
  EXPECT_THAT(plan().orders, testing::Each(Order::Nothing));
  workload.spec.active = true;
  EXPECT_THAT(plan().orders, testing::Each(Order::Offer));
}

TEST_F(Planning, ACopyThatAWorkerDeactivatedIsReplacedAfterAMinute) {
  api::Workload& copy = admitOn(0);
  copy.spec.active = false;
  copy.status = {};
  EXPECT_EQ(plan().orders[0], Order::Offer) << "the worker has yet to say when";
  setTrue(copy, "Evicted", now + 5s);
  EXPECT_EQ(plan().orders[0], Order::Offer);
  EXPECT_EQ(plan().lookAgain, now + 65s);
  now += 65s;
  EXPECT_THAT(plan().orders, ElementsAre(Order::Nothing, Order::Offer, Order::Offer));
}

TEST_F(Planning, ACopyOfAReservationThatEndedWithoutAnEvictionIsClearedAndCannotWin) {
  workload.status.nominatedClusterNames = clusters;
  admitOn(0).metadata.annotations[kReservedAt] = reservedAt(workload);
  EXPECT_EQ(plan().dispatch.winner, "a");
  workload.status.conditions.clear();
  setTrue(workload, "QuotaReserved", kReserved + 1min);
  EXPECT_EQ(plan().dispatch.winner, std::nullopt);
  EXPECT_EQ(plan().orders[0], Order::Nothing);
}

TEST_F(Planning, TheMessageGivesEachWorkersStanding) {
  lose(0);
  admitOn(1).status.conditions = {{"QuotaReserved", "False", "Pending", "no GPU is free"}};
  EXPECT_EQ(answer().message, "Offered to a (not connected: refused); b (no GPU is free); c");
}

TEST_F(Planning, OtherChecksComeFirstAndAnUnfitJobIsRejected) {
  workload.status.admissionChecks.push_back({.name = "budget"});
  EXPECT_THAT(plan().orders, testing::Each(Order::Nothing));
  subject = {.unfit = "no"};
  EXPECT_EQ(answer().state, CheckState::Rejected);
}

TEST_F(Planning, IncrementalRoundsPassOverLostWorkersAndNeverShrink) {
  config.multiKueue.dispatcherName = api::multikueue::kIncremental;
  config.multiKueue.incrementalDispatcherConfig.stepSize = 1;
  EXPECT_THAT(*plan().dispatch.nominated, ElementsAre("a"));
  EXPECT_EQ(plan().lookAgain, kReserved + kRound);
  workload.status.nominatedClusterNames = {"a"};
  lose(0);
  EXPECT_THAT(*plan().dispatch.nominated, ElementsAre("a", "b"));
  now += kRound;
  EXPECT_THAT(*plan().dispatch.nominated, ElementsAre("a", "b", "c"));
  EXPECT_EQ(plan().lookAgain, std::nullopt);
}

TEST_F(Planning, AnOutsideDispatcherChoosesOnlyAmongTheChecksWorkers) {
  config.multiKueue.dispatcherName = "example.com/own";
  EXPECT_THAT(answer().message, HasSubstr("example.com/own"));
  clusters.pop_back();
  workload.status.nominatedClusterNames = {"b", "c"};
  EXPECT_THAT(plan().orders, ElementsAre(Order::Nothing, Order::Offer, Order::Nothing));
  EXPECT_EQ(plan().dispatch.nominated, std::nullopt);
}

TEST_F(Planning, ALostWorkerKeepsTheJobUntilTheTimeOut) {
  runOnB();
  lose(1);
  EXPECT_EQ(answer().state, CheckState::Ready);
  EXPECT_EQ(plan().lookAgain, now + 15min);
  now += 15min;
  EXPECT_EQ(answer().state, CheckState::Retry);
  setTrue(workload, "Evicted", now);
  EXPECT_FALSE(plan().dispatch.occupies);
}

TEST_F(Planning, QuotaIsHeldUntilTheWorkerHasLetGoOrTheTimeOut) {
  runOnB();
  setTrue(workload, "Evicted");
  EXPECT_TRUE(plan().dispatch.occupies);
  EXPECT_THAT(plan().orders, testing::Each(Order::Nothing));
  now += 15min;
  EXPECT_FALSE(plan().dispatch.occupies);
  now = kReserved;
  sights[1] = {"b"};
  EXPECT_TRUE(plan().dispatch.occupies) << "a new leader has not looked yet";
  sights[1] = {"b", true};
  EXPECT_FALSE(plan().dispatch.occupies);
}

TEST_F(Planning, FollowsWhatBecomesOfTheCopy) {
  setTrue(runOnB(), "Evicted");
  EXPECT_EQ(answer().message, "Evicted on b: it is so");
  setTrue(runOnB(), "Finished", now, "OutOfSync");
  EXPECT_EQ(answer().requeueAfterSeconds, 60);
  setTrue(runOnB(), "Finished", now, "FailedToStart");
  EXPECT_EQ(plan().dispatch.ending->reason, "FailedToStart");
  setTrue(runOnB(), "Finished", now, "Succeeded");
  EXPECT_FALSE(plan().dispatch.ending || plan().dispatch.answer) << "the job's status ends it";
  runOnB();
  sights[1].refuses = true;
  EXPECT_THAT(answer().message, HasSubstr("b refuses the job"));
  sights[1].copy = nullptr;
  EXPECT_EQ(answer().state, CheckState::Retry);
}

TEST_F(Planning, ALaterGroupGoesWhereTheFirstOneRuns) {
  subject.follows = "";
  EXPECT_THAT(plan().orders, testing::Each(Order::Nothing));
  subject.follows = "b";
  EXPECT_THAT(plan().orders, ElementsAre(Order::Nothing, Order::Offer, Order::Nothing));
  runOnB();
  subject.follows = "";
  EXPECT_EQ(answer().state, CheckState::Retry);
}

}  // namespace
}  // namespace muster::multikueue
