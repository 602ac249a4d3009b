#include <gmock/gmock.h>

#include "api/well_known.h"
#include "tests/lifecycle/life.h"

namespace muster::test {
namespace {

TEST(PodsReady, TheBackOffDoublesToItsCapUntilTheLimitDeactivates) {
  Life life;
  life.config.waitForPodsReady = {
      .timeout = std::chrono::seconds(10),
      .requeuingStrategy = {
          .backoffLimitCount = 4, .backoffBaseSeconds = 60, .backoffMaxSeconds = 300}};
  for (const int backoff : {60, 120, 240, 300}) {
    life.reserve();
    life.pass(9);
    EXPECT_EQ(life.step(), Action::None);
    life.pass(1);
    life.vacate();
    EXPECT_EQ(life["Evicted"], "True/PodsReadyTimeout");
    EXPECT_EQ(life.last.lookAgain, life.now + std::chrono::seconds(backoff));
    EXPECT_FALSE(life.queues());
    life.pass(backoff);
    life.settle();
    EXPECT_TRUE(life.queues());
  }
  life.reserve();
  life.pass(10);
  life.vacate();
  EXPECT_EQ(life["Evicted"], "True/DeactivatedDueToRequeuingLimitExceeded");
  EXPECT_FALSE(life.status().requeueState);
}

TEST(PodsReady, RecoveryHasItsOwnClock) {
  Life life;
  life.config.waitForPodsReady->recoveryTimeout = std::chrono::seconds(20);
  life.reserve();
  for (const char* expected :
       {"True/Started", "False/WaitForRecovery", "True/Recovered", "False/WaitForRecovery"}) {
    life.job->podsReady = !life.job->podsReady;
    life.settle();
    life.pass(19);
    life.settle();
    EXPECT_EQ(life["PodsReady"], expected);
    EXPECT_EQ(life["Evicted"], "absent");
  }
  life.pass(1);
  life.vacate();
  EXPECT_THAT(life.status().schedulingStats.evictions,
              testing::ElementsAre(api::EvictionCount{"PodsReadyTimeout", "WaitForRecovery", 1}));
  EXPECT_EQ(life["PodsReady"], "False/WaitForStart");
}

TEST(PodsReady, SwitchedOffItWritesAndEvictsNothing) {
  Life life;
  life.config.waitForPodsReady.reset();
  life.reserve();
  life.pass(1000000);
  EXPECT_EQ(life.step(), Action::None);
  EXPECT_EQ(life["PodsReady"], "absent");
}

TEST(RunTime, IsTheOwnLimitOrTheQueuesDefaultWithinTheLongestLessWhatWasUsed) {
  const struct {
    std::optional<int> own;
    const char* byDefault;
    const char* longest;
    int used;
    int left;
  } rows[] = {{100, "", "", 0, 100},   {100, "", "", 70, 30},  {{}, "1m", "", 0, 60},
              {100, "1m", "", 0, 100}, {{}, "", "90s", 0, 90}, {100, "", "90s", 0, 90}};
  for (const auto& row : rows) {
    Life life;
    life.config.waitForPodsReady.reset();
    life.workload.spec.maximumExecutionTimeSeconds = row.own;
    life.status().accumulatedPastExecutionTimeSeconds = row.used;
    auto& annotations = life.clusterQueue.metadata.annotations;
    if (*row.byDefault != 0) annotations[api::annotations::kDefaultRunTime] = row.byDefault;
    if (*row.longest != 0) annotations[api::annotations::kLongestRunTime] = row.longest;
    life.reserve();
    EXPECT_EQ(life.last.lookAgain, life.now + std::chrono::seconds(row.left));
    life.pass(row.left);
    life.vacate();
    EXPECT_FALSE(life.workload.spec.active);
    EXPECT_FALSE(life.status().accumulatedPastExecutionTimeSeconds);
  }
}

}  // namespace
}  // namespace muster::test
