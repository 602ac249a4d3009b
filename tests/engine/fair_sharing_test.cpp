#include <gmock/gmock.h>

#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

Tweak weighing(const char* weight) {
  return [=](api::ClusterQueueSpec& spec) {
    preempting(api::PreemptionPolicy::LowerPriority, api::PreemptionPolicy::Any)(spec);
    spec.fairSharing.weight = *Quantity::parse(weight);
  };
}

// Two queues with no quota of their own share a cohort's.
World sharedPool(const char* quota, const char* weightA = "1", const char* weightB = "1",
                 const api::Config& config = fairConfig()) {
  World world(config);
  world.cohort("c", "", quota);
  world.queue("a", "c", "cpu=0", weighing(weightA));
  world.queue("b", "c", "cpu=0", weighing(weightB));
  return world;
}

// Lets every victim go at once until nothing more happens. Returns the number of evictions.
std::size_t settle(World& world) {
  std::size_t evictions = 0;
  while (!world.run().empty() && evictions < 100) {
    for (const Preempt& preempt : world.last.preemptions) world.release(preempt.victim.name);
    evictions += world.last.preemptions.size();
  }
  return evictions;
}

void submitMany(World& world, const std::string& queue, int count, const char* requests) {
  for (int i = 0; i < count; ++i) world.submit(queue + std::to_string(i), queue, requests);
}

TEST(FairSharing, ShareIsTheDominantBorrowedPartOverTheWeight) {
  for (const auto& [weight, share] : {std::pair<const char*, std::int64_t>("1", 334),
                                      {"2", 167},
                                      {"0", INT64_MAX},
                                      {"1e18", 1}}) {
    World world(fairConfig());
    world.cohort("c", "root");
    world.queue("a", "c", "cpu=2 gpu=1", weighing(weight));
    world.queue("b", "root", "cpu=8 gpu=5");
    world.start("w", "a", "cpu=4 gpu=3");
    EXPECT_EQ(world.engine.clusterQueueStatus("a").fairSharing->weightedShare, share);
    EXPECT_EQ(world.engine.cohortStatus("c").fairSharing->weightedShare, 334);
    EXPECT_THAT(world.engine.takeChangedQueues().cohorts, testing::ElementsAre("c"));
  }
}

// Weights of zero and of millions once made all shares equal: kubernetes-sigs/kueue#6774.
TEST(FairSharing, ContendersSettleInProportionToTheirWeights) {
  const struct {
    const char *weightA, *weightB, *usageB;
    std::size_t evictions;
  } cases[] = {{"1", "1", "f/cpu=4(4)", 4},    {"1", "3", "f/cpu=6(6)", 6},
               {"0", "0", "f/cpu=4(4)", 4},    {"1e7", "1e7", "f/cpu=4(4)", 4},
               {"0", "1e-8", "f/cpu=8(8)", 8}, {"1", "0", "", 0}};
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    World world = sharedPool("cpu=8", each.weightA, each.weightB);
    submitMany(world, "a", 8, "cpu=1");
    settle(world);
    submitMany(world, "b", 8, "cpu=1");
    EXPECT_EQ(settle(world), each.evictions);
    EXPECT_EQ(world.reserved("b"), each.usageB);
  }
}

TEST(FairSharing, OnlyTheInitialShareStrategyTakesALargerVictim) {
  using enum api::PreemptionStrategy;
  for (const auto& [strategy, outcome] :
       {std::pair(LessThanOrEqualToFinalShare, ""), {LessThanInitialShare, "-big"}}) {
    api::Config config = fairConfig();
    config.fairSharing = {{strategy}};
    World world = sharedPool("cpu=4", "1", "1", config);
    world.start("big", "a", "cpu=4");
    world.submit("small", "b", "cpu=1");
    EXPECT_EQ(world.run(), outcome);
  }
}

TEST(FairSharing, AnOwnerReclaimsWithoutAShareTestUnlessTheGateIsOff) {
  for (const bool gate : {true, false}) {
    api::Config config = fairConfig();
    config.featureGates["FairSharingPreemptWithinNominal"] = gate;
    World world(config);
    world.queue("owner", "c", "cpu=2 gpu=0", weighing("1"));
    world.queue("guest", "c", "cpu=0 gpu=4", weighing("100"));
    world.start("gpus", "owner", "gpu=4");
    world.start("v", "guest", "cpu=2");
    world.submit("p", "owner", "cpu=2");
    ASSERT_EQ(world.run(), gate ? "-v" : "");
    if (!gate) continue;
    EXPECT_EQ(world.last.preemptions[0].reason, "InCohortReclamation");
  }
}

TEST(FairSharing, ACohortThatACycleAboveItCutsLooseReportsItsShare) {
  World world(fairConfig());
  world.cohort("root", "", "cpu=4");
  world.cohort("middle", "root");
  world.cohort("low", "middle");
  world.queue("a", "low", "cpu=0");
  world.start("w", "a", "cpu=2");
  EXPECT_EQ(world.engine.cohortStatus("low").fairSharing->weightedShare, 500);
  world.engine.takeChangedQueues();
  world.cohort("root", "middle", "cpu=4");
  EXPECT_THAT(world.engine.takeChangedQueues().cohorts, testing::Contains("low"));
  EXPECT_EQ(world.engine.cohortStatus("low").fairSharing->weightedShare, 0);
}

TEST(FairSharing, BorrowingInOneFlavorCostsNoOwnQuotaInAnother) {
  World world(fairConfig());
  world.queue("a", "c", "one: cpu=2 | two: cpu=0", weighing("1"));
  world.queue("b", "c", "one: cpu=1", weighing("1"));
  world.queue("idle", "c", "two: cpu=8");
  submitMany(world, "a", 11, "cpu=1");
  settle(world);
  world.submit("p", "b", "cpu=2");
  EXPECT_EQ(world.run(), "");
}

// The victim's queue had the lower share and got its room back: kubernetes-sigs/kueue#3779.
TEST(FairSharing, AVictimDoesNotOvertakeItsPreemptor) {
  World world(fairConfig());
  world.cohort("guaranteed", "root");
  world.queue("a", "guaranteed", "cpu=150m", weighing("1"));
  world.queue("b", "guaranteed", "cpu=150m", weighing("1"));
  world.queue("best-effort", "root", "cpu=0");
  world.start("a1", "a", "cpu=250m");
  world.start("v", "best-effort", "cpu=50m");
  world.submit("a2", "a", "cpu=50m");
  EXPECT_EQ(world.run(), "-v");
  world.finish("v");
  world.submit("replacement", "best-effort", "cpu=50m");
  EXPECT_EQ(world.run(), "+a2");
}

// Larger gangs ahead hid the one that could preempt, and then it looped:
// kubernetes-sigs/kueue#7101.
TEST(FairSharing, TheGangThatEvensTheSharesPreemptsOnce) {
  World world = sharedPool("cpu=8");
  submitMany(world, "a", 4, "cpu=2");
  settle(world);
  for (const auto& [size, evictions] : {std::pair("6", 0), {"5", 0}, {"4", 2}, {"3", 0}}) {
    world.submit(size, "b", std::string("cpu=") + size);
    EXPECT_EQ(settle(world), evictions) << size;
  }
  EXPECT_EQ(world.reserved("b"), "f/cpu=4(4)");
}

// Without its own Workload, a would have 5 against 7; with it spared, 8:
// kubernetes-sigs/kueue#14543.
TEST(FairSharing, ASparedVictimCannotJustifyAnother) {
  World world = sharedPool("cpu=10");
  world.start("own", "a", "cpu=3");
  world.start("other", "b", "cpu=7");
  world.submit("p", "a", "cpu=5", 1);
  EXPECT_EQ(world.run(), "");
}

// With the small one gone, a would have 4 against 5, and keep the other. So the order of the two
// decides whether there is a preemption at all, and each leader must find the same.
TEST(FairSharing, WhoArrivedFirstWithinASecondDecidesNoPreemption) {
  for (const bool smallCameLast : {false, true}) {
    World world = sharedPool("cpu=8");
    for (const auto& [name, requests] : {std::pair("small", "cpu=3"), {"wide", "cpu=4"}}) {
      world.submit(name, "a", requests);
      world.edit(name, [&](WorkloadEntry& entry) {
        entry.queuedAt = kStart;
        entry.arrival = (entry.key.name == "small") == smallCameLast ? 2 : 1;
      });
    }
    world.run();
    world.submit("p", "b", "cpu=5");
    EXPECT_EQ(world.run(), "-wide") << smallCameLast;
  }
}

api::Config historyConfig() {
  api::Config config = api::defaultConfig();
  config.admissionFairSharing = {.usageHalfLifeTime = std::chrono::minutes(5)};
  return config;
}

World twoUsers(const char* quota) {
  World world(historyConfig());
  world.queue("q", "", quota, [](api::ClusterQueueSpec& spec) {
    spec.admissionScope.admissionMode = api::AdmissionMode::UsageBasedAdmissionFairSharing;
    spec.preemption.withinClusterQueue = api::PreemptionPolicy::LowerPriority;
  });
  world.localQueue("ann", {.clusterQueue = "q"});
  world.localQueue("bob", {.clusterQueue = "q"});
  return world;
}

std::string consumedBy(const World& world, const std::string& name) {
  return textOf(world.engine.localQueueStatus({"ns", name})
                    .fairSharing->admissionFairSharingStatus->consumedResources);
}

TEST(AdmissionFairSharing, PenaltiesInterleaveABurst) {
  World world = twoUsers("cpu=4");
  submitMany(world, "ann", 4, "cpu=1");
  submitMany(world, "bob", 4, "cpu=1");
  EXPECT_EQ(world.run(), "+ann0 +bob0 +ann1 +bob1");
}

TEST(AdmissionFairSharing, UsageRisesAndHalvesByTheHalfLife) {
  World world = twoUsers("cpu=8");
  world.start("w", "ann", "cpu=8");
  EXPECT_EQ(consumedBy(world, "ann"), "cpu=4");
  EXPECT_EQ(world.engine.weightedUsage({"ns", "ann"}), 4);
  for (const std::string consumed : {"cpu=6", "cpu=7", "cpu=3500m"}) {
    EXPECT_EQ(world.last.lookAgain, world.now + std::chrono::minutes(5));
    world.now = *world.last.lookAgain;
    world.run();
    EXPECT_EQ(consumedBy(world, "ann"), consumed);
    if (consumed == "cpu=7") world.finish("w");
  }
}

TEST(AdmissionFairSharing, StoredUsageOutranksAgeAfterARestart) {
  World world = twoUsers("cpu=1");
  world.start("past", "ann", "cpu=1");
  world.finish("past");
  const api::LocalQueue stored{
      {.key = {"ns", "ann"}}, {"q"}, world.engine.localQueueStatus({"ns", "ann"})};
  world.submit("light", "bob", "cpu=1");
  world.submit("heavy", "ann", "cpu=1");
  world.edit("heavy", [](WorkloadEntry& entry) { entry.queuedAt = kStart; });
  world.restart(historyConfig());
  world.engine.setLocalQueue(stored);
  EXPECT_EQ(world.engine.pendingInOrder("q", 0, 1)->at(0).key.name, "light");
  EXPECT_EQ(world.run(), "+light");
}

TEST(AdmissionFairSharing, TheHeavierUserIsPreemptedFirst) {
  World world = twoUsers("cpu=5");
  world.start("heavy", "ann", "cpu=3", 2);
  world.start("light", "bob", "cpu=2", 1);
  world.submit("p", "q", "cpu=2", 9);
  EXPECT_EQ(world.run(), "-heavy");
}

}  // namespace
}  // namespace muster::engine::test
