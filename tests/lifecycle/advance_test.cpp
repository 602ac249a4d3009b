#include <gmock/gmock.h>

#include "lifecycle/last_eviction.h"
#include "tests/lifecycle/life.h"

namespace muster::test {
namespace {

TEST(Life, OneWriteAdmitsAndNoneComesBefore) {
  Life life;
  EXPECT_EQ(life.step(), Action::None);
  life.reserve();
  EXPECT_EQ(life["QuotaReserved"], "True/QuotaReserved");
  EXPECT_EQ(life["Admitted"], "True/Admitted");
  EXPECT_EQ(life["PodsReady"], "False/WaitForStart");
  EXPECT_EQ(life.step(), Action::None);
}

TEST(Life, AWaitingReasonIsWrittenOnceForEachCause) {
  Life life;
  EXPECT_EQ(life.step({.wait = {{"Pending", "no cpu"}}}), Action::Explain);
  EXPECT_EQ(life["QuotaReserved"], "False/Pending");
  EXPECT_EQ(life["Admitted"], "absent");
  life.workload.metadata.generation++;
  life.pass(5);
  EXPECT_EQ(life.step({.wait = {{"Pending", "no cpu"}}}), Action::None);
  EXPECT_EQ(life.step({.wait = {{"Pending", "no gpu"}}}), Action::Explain);
}

TEST(Life, AFinishedWorkloadKeepsItsAdmissionAndUntilItsPodsGoItsFinalizer) {
  Life life;
  life.config.objectRetentionPolicies.workloads.afterFinished = std::chrono::minutes(1);
  life.reserve();
  life.job->ending = {"Succeeded", ""};
  life.settle();
  EXPECT_EQ(life["Finished"], "True/Succeeded");
  EXPECT_THAT(life.workload.metadata.finalizers, testing::SizeIs(1));
  life.vacate();
  EXPECT_THAT(life.workload.metadata.finalizers, testing::IsEmpty());
  EXPECT_TRUE(life.status().admission);
  EXPECT_EQ(life.last.lookAgain, life.now + std::chrono::minutes(1));
  life.pass(60);
  EXPECT_EQ(life.step(), Action::Delete);
}

TEST(Life, AVictimHoldsQuotaUntilItsPodsGoAndThenQueuesAtOnce) {
  Life life;
  life.reserve();
  life.pass(40);
  const lifecycle::Preemption by{"InClusterQueue", {"abc-123"}, "cq"};
  EXPECT_EQ(life.step({.preempt = &by}), Action::Decide);
  EXPECT_EQ(life.step({.preempt = &by}), Action::None);
  EXPECT_EQ(life["Evicted"], "True/Preempted");
  EXPECT_EQ(life["Preempted"], "True/InClusterQueue");
  EXPECT_EQ(lifecycle::preemptorOf(life.status()), by.preemptor);
  EXPECT_TRUE(lifecycle::isReserved(life.status()));

  life.vacate();
  EXPECT_FALSE(life.status().admission);
  EXPECT_EQ(life["Admitted"], "False/NoReservation");
  EXPECT_EQ(life["Requeued"], "True/Preempted");
  EXPECT_EQ(life.status().accumulatedPastExecutionTimeSeconds, 40);
  EXPECT_THAT(life.status().schedulingStats.evictions,
              testing::ElementsAre(api::EvictionCount{"Preempted", "", 1}));
  EXPECT_TRUE(life.queues());

  life.reserve();
  EXPECT_EQ(life["Evicted"], "False/QuotaReserved");
  EXPECT_EQ(life["Preempted"], "False/QuotaReserved");
}

TEST(Life, TheLastEvictionIsKnownThroughEachLaterAdmission) {
  Life life;
  life.reserve();
  EXPECT_FALSE(lifecycle::lastEviction(life.status()));
  for (const lifecycle::Preemption& by :
       {lifecycle::Preemption{"InClusterQueue", {"abc"}, "cq", "Job/urgent"},
        lifecycle::Preemption{"InCohortReclamation", {"def"}, "other"}}) {
    life.pass(40);
    const Time evictedAt = life.now;
    life.step({.preempt = &by});
    life.vacate();
    life.pass(500);
    life.reserve();
    const lifecycle::PastEviction past = lifecycle::lastEviction(life.status()).value();
    const lifecycle::Preemption& read = past.preemption.value();
    EXPECT_EQ(past.time, evictedAt);
    EXPECT_EQ(std::tie(read.reason, read.preemptor, read.clusterQueue, read.neighbour),
              std::tie(by.reason, by.preemptor, by.clusterQueue, by.neighbour));
  }
}

TEST(Life, AVictimWithNoJobIsReleasedByItsCreatorUnlessItIsSwitchedOff) {
  Life life{.job = std::nullopt};
  life.reserve();
  const lifecycle::Preemption by{"InClusterQueue"};
  life.step({.preempt = &by});
  life.vacate();
  EXPECT_TRUE(lifecycle::isReserved(life.status()));
  life.workload.spec.active = false;
  life.settle();
  EXPECT_FALSE(life.status().admission);
}

TEST(Life, EveryKindOfDeactivationCanBeUndoneTwice) {
  const std::pair<const char*, void (*)(Life&)> rows[] = {
      {"Deactivated", [](Life& life) { life.workload.spec.active = false; }},
      {"DeactivatedDueToAdmissionCheck",
       [](Life& life) { life.status().admissionChecks = {{"scan", api::CheckState::Rejected}}; }},
      {"DeactivatedDueToMaximumExecutionTimeExceeded",
       [](Life& life) {
         life.workload.spec.maximumExecutionTimeSeconds = 10;
         life.pass(10);
       }},
      {"DeactivatedDueToRequeuingLimitExceeded",
       [](Life& life) {
         life.config.waitForPodsReady->requeuingStrategy.backoffLimitCount = 0;
         life.pass(1800);
       }},
  };
  for (const auto& [reason, cause] : rows) {
    SCOPED_TRACE(reason);
    Life life;
    for (int round = 1; round <= 2; ++round) {
      life.reserve();
      life.settle();
      ASSERT_TRUE(lifecycle::mayRun(life.workload));
      cause(life);
      life.vacate();
      EXPECT_EQ(life["Evicted"], std::string("True/") + reason);
      EXPECT_EQ(life["DeactivationTarget"], "absent");
      EXPECT_EQ(life.status().schedulingStats.evictions.at(0).count, round);
      EXPECT_FALSE(life.workload.spec.active || life.status().admission);

      life.workload.spec.active = true;
      life.settle();
      EXPECT_EQ(life["Requeued"], "True/Reactivated");
      EXPECT_TRUE(life.queues());
    }
  }
}

TEST(Life, OnlyWhatMusterDeactivatedExpires) {
  Life life;
  life.config.objectRetentionPolicies.workloads.afterDeactivatedByKueue = std::chrono::seconds(5);
  life.workload.spec.maximumExecutionTimeSeconds = 1;
  Life byHand = life;
  byHand.workload.spec.active = false;
  byHand.settle();
  byHand.pass(5);
  EXPECT_EQ(byHand.step(), Action::None);

  life.reserve();
  life.pass(1);
  life.vacate();
  life.pass(5);
  EXPECT_EQ(life.step(), Action::DeleteJob);
}

TEST(Life, AStoppedQueueDrainsOrHoldsUntilItRestarts) {
  for (const std::string kind : {"LocalQueue", "ClusterQueue"}) {
    SCOPED_TRACE(kind);
    Life life;
    auto& policy =
        kind == "LocalQueue" ? life.localQueue.spec.stopPolicy : life.clusterQueue.spec.stopPolicy;
    life.reserve();
    policy = api::StopPolicy::Hold;
    EXPECT_EQ(life.step(), Action::None);
    policy = api::StopPolicy::HoldAndDrain;
    life.vacate();
    EXPECT_EQ(life["Requeued"], "False/" + kind + "Stopped");
    policy = api::StopPolicy::None;
    life.settle();
    EXPECT_EQ(life["Requeued"], "True/" + kind + "Restarted");

    life.clusterQueue.spec.admissionChecksStrategy.admissionChecks = {{"scan"}};
    life.reserve();
    policy = api::StopPolicy::Hold;
    life.settle();
    EXPECT_EQ(life["QuotaReserved"], "False/Inadmissible");
  }
}

TEST(Life, AGateHoldsAWorkloadAndSaysWho) {
  Life life;
  life.workload.metadata.annotations["kueue.x-k8s.io/admission-gated-by"] = "example.com/data";
  life.settle();
  EXPECT_EQ(life["QuotaReserved"], "False/AdmissionGated");
  EXPECT_FALSE(life.queues());
  life.workload.metadata.annotations.clear();
  life.reserve();
  EXPECT_EQ(life.last.events.back().reason, "AdmissionGateCleared");
}

TEST(Life, AnAdmissionGateHoldsNothingIfTheFeatureIsOff) {
  Life life;
  life.config.featureGates["AdmissionGatedBy"] = false;
  life.workload.metadata.annotations["kueue.x-k8s.io/admission-gated-by"] = "example.com/data";
  life.settle();
  EXPECT_TRUE(life.queues());
}

TEST(Life, ReclaimablePodsFallOnlyWithoutQuota) {
  Life life;
  life.reserve();
  life.job->reclaimablePods = {{"main", 3}};
  life.settle();
  life.job->reclaimablePods = {{"main", 1}};
  EXPECT_EQ(life.step(), Action::None);
  life.workload.spec.active = false;
  life.vacate();
  EXPECT_EQ(life.status().reclaimablePods, life.job->reclaimablePods);
}

}  // namespace
}  // namespace muster::test
