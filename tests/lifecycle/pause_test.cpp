#include "api/pause.h"

#include <gmock/gmock.h>

#include "base/patch.h"
#include "tests/lifecycle/life.h"

namespace muster::test {
namespace {

TEST(Pause, IsReadAsItWasStoredAndLeavesOtherAnnotations) {
  Json ns;
  ensure(ns, "metadata", "annotations", "owner") = "platform";
  const Json untouched = ns;
  const api::Pause pause{"ada", Time(std::chrono::seconds(60)), "etcd is slow"};
  applyMergePatch(ns, api::pausePatch(pause));
  EXPECT_EQ(api::readPause(api::readMetadata(ns)), pause);
  EXPECT_EQ(api::describe(pause), "paused since 1970-01-01T00:01:00Z by ada: etcd is slow");
  EXPECT_THAT(api::waitingMessage(pause), testing::Not(testing::HasSubstr("ada")));
  applyMergePatch(ns, api::pausePatch(std::nullopt));
  EXPECT_EQ(ns, untouched);
}

TEST(Pause, OneAnnotationByHandIsEnough) {
  const auto read = [](const char* value) {
    return api::readPause(
        {.annotations = {{"muster.dev/paused", value}, {"muster.dev/paused-since", "noon"}}});
  };
  EXPECT_EQ(read("true"), api::Pause{});
  EXPECT_EQ(read("false"), std::nullopt);
}

TEST(Pause, HoldsBackEveryCauseOfEvictionUntilItEnds) {
  static const lifecycle::Preemption kBy{"InClusterQueue", {"abc"}, "cq"};
  static const lifecycle::Reclaim kOrder{.message = "idle"};
  static const lifecycle::Relocation kNowhere{.failedNodes = {"node-1"}};
  using Cause = std::function<void(Life&, lifecycle::Verdicts&)>;
  const std::map<std::string, Cause> causes{
      {"Preempted", [](Life&, auto& verdicts) { verdicts.preempt = &kBy; }},
      {"Reclaimed", [](Life&, auto& verdicts) { verdicts.reclaim = &kOrder; }},
      {"NodeFailures", [](Life&, auto& verdicts) { verdicts.relocation = &kNowhere; }},
      {"AdmissionWithdrawn", [](Life&, auto& verdicts) { verdicts.withdraw = "too much"; }},
      {"Deactivated", [](Life& life, auto&) { life.workload.spec.active = false; }},
      {"PodsReadyTimeout", [](Life& life, auto&) { life.pass(3600); }},
      {"ClusterQueueStopped",
       [](Life& life, auto&) {
         life.clusterQueue.spec.stopPolicy = api::StopPolicy::HoldAndDrain;
       }},
      {"AdmissionCheck",
       [](Life& life, auto&) {
         life.status().admissionChecks = {{.name = "scan", .state = api::CheckState::Retry}};
       }},
      {"DeactivatedDueToMaximumExecutionTimeExceeded",
       [](Life& life, auto&) {
         life.workload.spec.maximumExecutionTimeSeconds = 1;
         life.pass(2);
       }},
  };
  for (const auto& [reason, arise] : causes) {
    Life life;
    life.reserve();
    lifecycle::Verdicts verdicts;
    arise(life, verdicts);
    life.paused = true;
    EXPECT_EQ(life.step(verdicts), Action::None) << reason;
    life.paused = false;
    life.step(verdicts);
    life.settle();
    EXPECT_EQ(life["Evicted"], "True/" + reason);
  }
}

TEST(Pause, AdmitsNothingEvenOnceItsChecksAreReady) {
  Life life;
  life.clusterQueue.spec.admissionChecksStrategy.admissionChecks = {{.name = "scan"}};
  life.reserve();
  life.status().admissionChecks.front().state = api::CheckState::Ready;
  life.paused = true;
  life.settle();
  EXPECT_FALSE(lifecycle::isAdmitted(life.status()));
  life.paused = false;
  life.settle();
  EXPECT_TRUE(lifecycle::isAdmitted(life.status()));
}

TEST(Pause, WhatHasEndedStillGivesItsQuotaBack) {
  Life evicted;
  evicted.reserve();
  evicted.step({.withdraw = "too much"});
  evicted.paused = true;
  evicted.vacate();
  EXPECT_FALSE(evicted.status().admission);

  Life finished;
  finished.reserve();
  finished.paused = true;
  finished.job->ending = {"Succeeded", ""};
  finished.vacate();
  EXPECT_EQ(finished["Finished"], "True/Succeeded");
  EXPECT_THAT(finished.workload.metadata.finalizers, testing::IsEmpty());
}

}  // namespace
}  // namespace muster::test
