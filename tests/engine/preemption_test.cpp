#include <gmock/gmock.h>

#include "api/well_known.h"
#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

using enum api::PreemptionPolicy;

void startLeaving(WorkloadEntry& entry) {
  entry.reservation->leaving = true;
}

Tweak borrowingFromLower(std::optional<std::int32_t> threshold = std::nullopt) {
  return [=](api::ClusterQueueSpec& spec) {
    spec.preemption = {.reclaimWithinCohort = Any,
                       .borrowWithinCohort = {LowerPriority, threshold}};
  };
}

TEST(Preemption, TakesTheLowestAndLatestAndSparesWhomItCan) {
  World world;
  world.queue("q", "", "cpu=8", preempting(LowerPriority, Never));
  world.start("tiny", "q", "cpu=1", 0);
  world.start("older", "q", "cpu=3", 1);
  world.start("newer", "q", "cpu=3", 1);
  world.start("equal", "q", "cpu=1", 5);
  world.submit("p", "q", "cpu=3", 5);
  EXPECT_EQ(world.run(), "-newer");
  EXPECT_EQ(world.last.preemptions[0].reason, "InClusterQueue");
  EXPECT_THAT(world.why("p"), testing::HasSubstr("the quota is kept for it"));
  world.release("newer");
  EXPECT_EQ(world.run(), "+p");
}

TEST(Preemption, EachPolicyNamesItsVictims) {
  const struct {
    api::PreemptionPolicy within, reclaim;
    const char* queue;
    int priority;
    bool older;
    const char* outcome;
  } cases[] = {
      {Never, Any, "own", 9, false, ""},
      {LowerPriority, Never, "own", 6, false, "-v"},
      {LowerPriority, Never, "own", 5, true, ""},
      {LowerOrNewerEqualPriority, Never, "own", 5, true, "-v"},
      {LowerOrNewerEqualPriority, Never, "own", 5, false, ""},
      {LowerPriority, Never, "guest", 9, false, ""},
      {Never, LowerPriority, "guest", 6, false, "-v"},
      {Never, LowerPriority, "guest", 5, false, ""},
      {Never, Any, "guest", 0, false, "-v"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    World world;
    world.queue("own", "c", "cpu=2", preempting(each.within, each.reclaim));
    world.queue("guest", "c", "cpu=0");
    world.start("v", each.queue, "cpu=2", 5);
    world.submit("p", "own", "cpu=2", each.priority);
    if (each.older) world.edit("p", [](WorkloadEntry& entry) { entry.queuedAt = kStart; });
    EXPECT_EQ(world.run(), each.outcome);
  }
}

TEST(Preemption, ReclaimTakesOnlyWhatWasBorrowedAndBeforeItsOwn) {
  World world;
  world.queue("a", "c", "cpu=4", preempting(LowerPriority, Any));
  world.queue("b", "c", "cpu=2");
  world.start("own", "a", "cpu=2", 0);
  for (const char* name : {"b1", "b2", "b3", "b4"}) world.start(name, "b", "cpu=1", 9);
  world.submit("p", "a", "cpu=4", 1);
  EXPECT_EQ(world.run(), "-b4 -b3 -own");
  EXPECT_EQ(world.last.preemptions[0].reason, "InCohortReclamation");
}

TEST(Preemption, ASubtreeReclaimsItsQuotaForAQueueThatBorrowsInIt) {
  World world;
  world.cohort("team", "root", "cpu=4");
  world.queue("member", "team", "cpu=0", preempting(Never, Any));
  world.queue("outsider", "root", "cpu=0");
  world.start("v", "outsider", "cpu=3", 9);
  world.submit("p", "member", "cpu=2");
  EXPECT_EQ(world.run(), "-v");
}

TEST(Preemption, ABorrowerTakesOnlyLowerPrioritiesUpToTheThreshold) {
  for (const auto& [priority, outcome] : {std::pair(3, "-v"), {4, ""}}) {
    World world;
    world.cohort("c", "", "cpu=2");
    world.queue("a", "c", "cpu=0", borrowingFromLower(3));
    world.queue("b", "c", "cpu=0");
    world.start("v", "b", "cpu=2", priority);
    world.submit("p", "a", "cpu=2", 9);
    EXPECT_EQ(world.run(), outcome);
    for (const Preempt& preempt : world.last.preemptions) {
      EXPECT_EQ(preempt.reason, "InCohortReclaimWhileBorrowing");
    }
  }
}

// Kueue lets the owner take it, and the preemptor starts over: kubernetes-sigs/kueue#13662.
TEST(Preemption, FreedQuotaIsKeptUntilTheSlowestVictimHasGone) {
  for (const bool restarts : {false, true}) {
    World world;
    world.queue("a", "c", "cpu=0", borrowingFromLower());
    world.queue("b", "c", "cpu=0");
    world.queue("owner", "c", "cpu=4");
    world.start("slow", "b", "cpu=2");
    world.start("quick", "b", "cpu=2");
    world.submit("p", "a", "cpu=4", 9);
    EXPECT_EQ(world.run(), "-quick -slow");
    world.release("quick");
    world.submit("entitled", "owner", "cpu=2");
    if (restarts) world.restart();
    EXPECT_EQ(world.run(), "");
    world.release("slow");
    EXPECT_EQ(world.run(), "+p");
  }
}

TEST(Preemption, WhatThePreemptorDoesNotNeedStaysUsable) {
  World world;
  world.queue("q", "", "cpu=10", preempting(LowerPriority, Never));
  world.start("v", "q", "cpu=4");
  world.submit("p", "q", "cpu=8", 1);
  world.submit("three", "q", "cpu=3");
  world.submit("two", "q", "cpu=2");
  EXPECT_EQ(world.run(), "+two -v");
}

TEST(Preemption, NobodyIsEvictedWhenThoseLeavingSuffice) {
  World world;
  world.queue("q", "", "cpu=6", preempting(LowerPriority, Never));
  world.start("low", "q", "cpu=2", 0);
  world.start("ending", "q", "cpu=2", 9);
  world.edit("ending", startLeaving);
  world.submit("p", "q", "cpu=4", 5);
  world.submit("filler", "q", "cpu=2", 1);
  EXPECT_EQ(world.run(), "-low");
  EXPECT_EQ(world.last.preemptions[0].preemptor.name, "filler");
  world.finish("ending");
  EXPECT_EQ(world.run(), "+p");
}

TEST(Preemption, TwoPreemptorsNeverShareAVictim) {
  World world;
  world.queue("q", "", "cpu=4", preempting(LowerPriority, Never));
  world.start("v1", "q", "cpu=2");
  world.start("v2", "q", "cpu=2");
  world.submit("p1", "q", "cpu=2", 1);
  world.submit("p2", "q", "cpu=2", 1);
  EXPECT_EQ(world.run(), "-v2 -v1");
  world.release("v1");
  EXPECT_EQ(world.run(), "+p2");
  world.release("v2");
  EXPECT_EQ(world.run(), "+p1");
}

TEST(Preemption, AnOvertakenPreemptorIsNotStartedOnlyToBeStopped) {
  World world;
  world.queue("q", "", "cpu=2", preempting(LowerPriority, Never));
  world.start("v", "q", "cpu=2");
  world.submit("p", "q", "cpu=2", 1);
  EXPECT_EQ(world.run(), "-v");
  world.submit("higher", "q", "cpu=2", 2);
  EXPECT_EQ(world.run(), "");
  world.release("v");
  EXPECT_EQ(world.run(), "+higher");
}

TEST(Preemption, ARefusedEvictionIsTriedAgainAndADeletedPreemptorKeepsNothing) {
  World world;
  world.queue("q", "", "cpu=4", preempting(LowerPriority, Never));
  world.start("v", "q", "cpu=2");
  world.submit("p", "q", "cpu=4", 1);
  world.submit("small", "q", "cpu=2");
  EXPECT_EQ(world.run(), "-v");
  world.edit("v", [](WorkloadEntry& entry) { entry.reservation->leaving = false; });
  EXPECT_EQ(world.run(), "-v");
  world.finish("p");
  EXPECT_EQ(world.run(), "+small");
}

TEST(Preemption, APreemptorTakesAnotherFlavorThatComesFree) {
  World world;
  world.queue("q", "", "one: cpu=2 | two: cpu=2", preempting(LowerPriority, Never));
  world.start("v", "q", "cpu=2");
  world.start("high", "q", "cpu=2", 9);
  world.submit("p", "q", "cpu=2", 5);
  EXPECT_EQ(world.run(), "-v");
  world.finish("high");
  EXPECT_EQ(world.run(), "+p");
  EXPECT_EQ(world.assigned("p"), "1 two");
}

TEST(Preemption, APreemptorDoesNotMoveToAFlavorInWhichItChoseNotToBorrow) {
  World world;
  world.cohort("c", "", "two: cpu=1");
  world.queue("q", "c", "one: cpu=1 | two: cpu=1", [](api::ClusterQueueSpec& spec) {
    spec.preemption.withinClusterQueue = LowerPriority;
    spec.flavorFungibility.whenCanBorrow = api::FungibilityPolicy::TryNextFlavor;
    spec.flavorFungibility.preference = api::FungibilityPreference::PreemptionOverBorrowing;
  });
  world.submit("v", "q", "cpu=1");
  world.edit("v", [](WorkloadEntry& entry) {
    entry.demand.podSets.push_back({"side", 1, {}, resources("cpu=1")});
  });
  EXPECT_EQ(world.run(), "+v");
  world.submit("p", "q", "cpu=1", 1);
  EXPECT_EQ(world.run(), "-v");
  world.release("v");
  world.run();
  EXPECT_EQ(world.assigned("p"), "1 one");
}

TEST(Preemption, AShrunkPreemptorStartsWithAllThePodsThatItsVictimLeftRoomFor) {
  World world;
  world.queue("owner", "c", "cpu=2", preempting(Never, Any));
  world.queue("guest", "c", "cpu=2");
  world.start("v", "guest", "cpu=4");
  world.submit("p", "owner", "cpu=1");
  world.edit("p", [](WorkloadEntry& entry) {
    entry.demand.podSets[0].count = 6;
    entry.demand.podSets[0].minCount = 1;
  });
  EXPECT_EQ(world.run(), "-v");
  world.release("v");
  EXPECT_EQ(world.run(), "+p");
  EXPECT_EQ(world.assigned("p"), "4 f");
}

TEST(Preemption, OneThatGrewAndLostItAllToItsVictimTakesBackItsOwnQuota) {
  World world;
  world.queue("owner", "c", "cpu=2", preempting(Never, Any));
  world.queue("guest", "c", "cpu=2", [](api::ClusterQueueSpec& spec) {
    spec.preemption.reclaimWithinCohort = Any;
    spec.preemption.borrowWithinCohort.policy = api::PreemptionPolicy::LowerPriority;
  });
  world.start("v", "guest", "cpu=4", 9);
  world.submit("p", "owner", "cpu=1");
  world.edit("p", [](WorkloadEntry& entry) {
    entry.demand.podSets[0].count = 6;
    entry.demand.podSets[0].minCount = 1;
  });
  EXPECT_EQ(world.run(), "-v");
  world.release("v");
  EXPECT_EQ(world.run(), "+p");
  EXPECT_EQ(world.assigned("p"), "2 f");
}

TEST(Preemption, TheMinimumRuntimeProtectsUntilItHasPassed) {
  World world;
  world.queue("owner", "c", "cpu=2", preempting(Never, Any));
  world.queue("guest", "c", "cpu=0", {}, {{api::annotations::kMinRuntime, "10m"}});
  world.start("v", "guest", "cpu=2");
  const Time expiry = world.now + std::chrono::minutes(10);
  world.submit("p", "owner", "cpu=2");
  EXPECT_EQ(world.run(), "");
  EXPECT_EQ(world.last.lookAgain, expiry);
  world.now = expiry;
  EXPECT_EQ(world.run(), "-v");
  EXPECT_EQ(world.last.lookAgain, std::nullopt);
}

TEST(Preemption, OfThoseAdmittedTogetherTheLastQueuedGoesFirstThenTheLastByName) {
  World world;
  world.queue("q", "", "cpu=4", preempting(LowerPriority, Never));
  std::uint64_t arrival = 0;
  for (const char* name : {"c", "d", "b", "a"}) {
    world.submit(name, "q", "cpu=1");
    world.edit(name, [&](WorkloadEntry& entry) {
      if (entry.key.name != "a") entry.queuedAt = kStart;
      entry.arrival = ++arrival;
    });
  }
  EXPECT_EQ(world.run(), "+c +d +b +a");
  world.submit("p", "q", "cpu=3", 1);
  EXPECT_EQ(world.run(), "-a -d -c");
}

// By the policies alone, p takes both, small reclaims its quota from p, big borrows what is left,
// and p takes both again.
TEST(Preemption, ACycleThatThePoliciesAllowIsCutShort) {
  World world;
  world.queue("a", "c", "cpu=0", borrowingFromLower());
  world.queue("b", "c", "cpu=2", preempting(Never, Any));
  world.queue("idle", "c", "cpu=2");
  world.start("big", "b", "cpu=3");
  world.start("small", "b", "cpu=1");
  world.submit("p", "a", "cpu=4", 9);
  EXPECT_EQ(world.run(), "-small -big");
  world.release("small");
  world.release("big");
  EXPECT_EQ(world.run(), "+small +big");
  EXPECT_THAT(world.why("p"), testing::EndsWith("takes no victim twice"));
}

}  // namespace
}  // namespace muster::engine::test
