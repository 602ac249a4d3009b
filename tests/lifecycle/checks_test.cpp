#include <gmock/gmock.h>

#include "lifecycle/skipped_flavors.h"
#include "tests/lifecycle/life.h"

namespace muster::test {
namespace {

std::vector<std::string> checkNames(Life& life) {
  std::vector<std::string> names;
  for (const auto& check : life.status().admissionChecks) names.push_back(check.name);
  return names;
}

Life lifeWithChecks() {
  Life life;
  life.clusterQueue.spec.resourceGroups = {{.flavors = {{"spot"}, {"fixed"}}}};
  life.clusterQueue.spec.admissionChecksStrategy.admissionChecks = {
      {"all"}, {"both", {"spot", "fixed"}}, {"spot-only", {"spot"}}};
  return life;
}

TEST(Checks, ApplyByFlavorOnceOneIsAssigned) {
  Life life = lifeWithChecks();
  life.step({.wait = {{"Pending", "no cpu"}}});
  EXPECT_THAT(checkNames(life), testing::ElementsAre("all", "both"));
  Life onFixed = life;
  onFixed.reserve("fixed");
  EXPECT_THAT(checkNames(onFixed), testing::ElementsAre("all", "both"));
  life.reserve("spot");
  EXPECT_THAT(checkNames(life), testing::ElementsAre("all", "both", "spot-only"));
}

TEST(Checks, AllMustBeReadyAndALaterOneLeavesTheAdmittedAlone) {
  Life life = lifeWithChecks();
  life.reserve();
  for (auto index : {0U, 1U, 2U}) {
    EXPECT_EQ(life["Admitted"], "absent");
    life.status().admissionChecks[index].state = api::CheckState::Ready;
    life.settle();
  }
  EXPECT_EQ(life["Admitted"], "True/Admitted");
  life.clusterQueue.spec.admissionChecksStrategy.admissionChecks.push_back({"late"});
  EXPECT_EQ(life.step(), Action::None);
}

TEST(Checks, AFallbackSkipsItsFlavorInPlaceOfThePause) {
  Life life = lifeWithChecks();
  const auto failOn = [&](const std::string& flavor) {
    life.reserve(flavor);
    life.fallbacks = {{"all", {flavor}, std::chrono::seconds(100)}};
    life.answers = {{.name = "all", .state = api::CheckState::Retry, .requeueAfterSeconds = 60}};
    life.step();
    EXPECT_EQ(life["Evicted"], "True/AdmissionCheck");
    EXPECT_EQ(life["FlavorsSkipped"], "True/ProvisioningFailed") << "in the same write";
    life.answers.clear();
    life.vacate();
    EXPECT_TRUE(life.queues());
  };
  const Time first = life.now + std::chrono::seconds(100);
  failOn("spot");
  life.pass(30);
  failOn("fixed");
  using Skips = std::map<std::string, Time>;
  const Time second = first + std::chrono::seconds(30);
  EXPECT_EQ(lifecycle::skippedFlavors(life.status()), (Skips{{"spot", first}, {"fixed", second}}));
  EXPECT_EQ(life.last.lookAgain, first);
  life.pass(70);
  life.settle();
  EXPECT_EQ(lifecycle::skippedFlavors(life.status()), (Skips{{"fixed", second}}));
  life.pass(30);
  life.settle();
  EXPECT_EQ(life["FlavorsSkipped"], "absent");
}

TEST(Checks, ARetryEvictsWaitsForTheLatestAndGoesToTheBack) {
  Life life = lifeWithChecks();
  life.reserve();
  auto& checks = life.status().admissionChecks;
  checks[0] = {"all", api::CheckState::Retry, life.now, "", 30};
  checks[1] = {"both", api::CheckState::Retry, life.now, "", 90};
  checks[2] = {.name = "spot-only", .state = api::CheckState::Ready, .podSetUpdates = {{"main"}}};
  life.step();
  EXPECT_THAT(checks[2].podSetUpdates, testing::IsEmpty());
  life.vacate();
  EXPECT_EQ(life["Requeued"], "False/AdmissionCheck");
  EXPECT_EQ(checks[0].state, api::CheckState::Pending);
  EXPECT_EQ(checks[0].retryCount, 1);
  EXPECT_EQ(lifecycle::queuedAt(life.workload, life.config), life.now);

  life.pass(89);
  life.settle();
  EXPECT_FALSE(life.queues());
  life.pass(1);
  life.settle();
  EXPECT_EQ(life["Requeued"], "True/BackoffFinished");
  EXPECT_TRUE(life.queues());
}

TEST(Checks, AnOwnRetryEvictsAndFreesTheQuotaInOneWrite) {
  Life life = lifeWithChecks();
  life.reserve();
  life.vacated = true;
  life.answers = {{.name = "all", .state = api::CheckState::Retry, .requeueAfterSeconds = 30}};
  life.step();
  EXPECT_EQ(life["Evicted"], "True/AdmissionCheck");
  EXPECT_FALSE(life.status().admission);
  EXPECT_EQ(life.status().requeueState->requeueAt, life.now + std::chrono::seconds(30));
  life.settle();
  EXPECT_EQ(life.status().admissionChecks[0].retryCount, 1);
  life.pass(30);
  life.settle();
  EXPECT_TRUE(life.queues());
}

TEST(Checks, AnOwnAnswerNeverOverridesARejection) {
  Life life = lifeWithChecks();
  life.reserve();
  life.status().admissionChecks[0].state = api::CheckState::Rejected;
  life.answers = {{.name = "all", .state = api::CheckState::Ready}};
  life.step();
  EXPECT_EQ(life["DeactivationTarget"], "True/AdmissionCheck");
}

}  // namespace
}  // namespace muster::test
