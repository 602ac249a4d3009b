#include <gmock/gmock.h>

#include "tests/engine/backfilling.h"
#include "tests/engine/racks.h"

namespace muster::engine::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

// Each call is one second after the last, the first at 1.
std::string offer(World& world, const std::string& name, const std::string& queue,
                  std::string_view requests, std::optional<std::int32_t> seconds,
                  std::int32_t priority = 0) {
  world.submit(name, queue, requests, priority);
  limit(world, name, seconds);
  return world.run();
}

std::string offerGang(Racks& world, const std::string& name, const std::string& queue, int pods,
                      int gpus, std::optional<std::int32_t> seconds) {
  world.gang(name, queue, pods, gpus);
  limit(world, name, seconds);
  return world.run();
}

// Of 16 GPUs, 8 are taken until 101, and "big" waits for 12.
World withReservation() {
  World world;
  world.queue("q", "", "gpu=16", {}, kBackfilling);
  EXPECT_EQ(offer(world, "old", "q", "gpu=8", 100), "+old");
  EXPECT_EQ(offer(world, "big", "q", "gpu=12", 1000), "");
  EXPECT_EQ(bookingsOf(world), "big@101");
  return world;
}

TEST(Backfill, AWorkloadPassesIfItsLimitEndsByTheReservedStart) {
  World world = withReservation();
  EXPECT_EQ(offer(world, "late", "q", "gpu=8", 99), "");       // 3 + 99 > 101
  EXPECT_EQ(offer(world, "just", "q", "gpu=8", 97), "+just");  // 4 + 97 = 101
  world.now = kStart + std::chrono::seconds(101);
  world.finish("old");
  EXPECT_EQ(world.run(), "");
  world.finish("just");
  EXPECT_EQ(world.run(), "+big");
  EXPECT_EQ(bookingsOf(world), "late@1101");
}

TEST(Backfill, RoomThatTheReservationDoesNotNeedIsGivenOnlyOnce) {
  World world = withReservation();
  EXPECT_EQ(offer(world, "a", "q", "gpu=3", std::nullopt), "+a");
  EXPECT_EQ(offer(world, "b", "q", "gpu=2", std::nullopt), "");
  EXPECT_EQ(offer(world, "c", "q", "gpu=1", 5000), "+c");
  EXPECT_EQ(bookingsOf(world), "big@101");
}

TEST(Backfill, EachReasonSaysWhatHoldsTheWorkload) {
  World world = withReservation();
  offer(world, "long", "q", "gpu=8", 7200);
  offer(world, "endless", "q", "gpu=8", std::nullopt);
  EXPECT_THAT(world.why("big"), EndsWith("with a start reserved for 2023-11-14T22:15:01Z"));
  EXPECT_EQ(world.why("long"),
            "Pending: the room that it needs is reserved for an earlier Workload of ClusterQueue "
            "q; it may run for 2h0m0s, so it could delay that one");
  EXPECT_THAT(world.why("endless"), HasSubstr("it has no maximum execution time"));
}

TEST(Backfill, OneThatLackedQuotaIsToldOnceThatTheReservationHoldsIt) {
  World world = withReservation();
  offer(world, "filler", "q", "gpu=8", 10);
  offer(world, "long", "q", "gpu=8", 7200);
  EXPECT_THAT(world.why("long"), HasSubstr("insufficient unused quota"));
  world.finish("filler");
  EXPECT_EQ(world.run(), "");
  EXPECT_THAT(world.why("long"), HasSubstr("is reserved for an earlier Workload"));
  offer(world, "again", "q", "gpu=8", 10);
  world.finish("again");
  world.run();
  EXPECT_TRUE(world.last.waits.empty());
}

TEST(Backfill, TheNextInLineTakesOverWhenTheFirstIsDeleted) {
  World world = withReservation();
  offer(world, "next", "q", "gpu=8", 7200);
  world.finish("big");
  EXPECT_EQ(world.run(), "+next");
  EXPECT_EQ(bookingsOf(world), "");
}

TEST(Backfill, AHigherPriorityTakesTheReservationOver) {
  World world = withReservation();
  EXPECT_EQ(offer(world, "urgent", "q", "gpu=16", 50, 5), "");
  EXPECT_EQ(bookingsOf(world), "urgent@101");
  EXPECT_THAT(world.why("big"), Not(HasSubstr("first in line")));
}

TEST(Backfill, WhatCanNeverFitHoldsUpNobodyEvenUnderStrictFifo) {
  World world;
  world.queue("q", "", "gpu=16", strict, kBackfilling);
  EXPECT_EQ(offer(world, "huge", "q", "gpu=17", 10), "");
  EXPECT_EQ(offer(world, "a", "q", "gpu=9", 100), "+a");
  EXPECT_EQ(offer(world, "b", "q", "gpu=9", 100), "");
  EXPECT_EQ(bookingsOf(world), "b@102");
}

TEST(Backfill, BehindAWorkloadWithNoLimitNobodyTakesWhatTheFirstLacks) {
  World world;
  world.queue("q", "", "cpu=100 gpu=16", {}, kBackfilling);
  offer(world, "notebook", "q", "cpu=1 gpu=8", std::nullopt);
  offer(world, "big", "q", "cpu=10 gpu=12", 1000);
  EXPECT_EQ(bookingsOf(world), "big@?");
  EXPECT_THAT(world.why("big"), HasSubstr("its start has no time"));
  EXPECT_EQ(offer(world, "short", "q", "cpu=1 gpu=1", 1), "");
  EXPECT_EQ(offer(world, "greedy", "q", "cpu=90", 1), "");
  EXPECT_EQ(offer(world, "cpus", "q", "cpu=89", std::nullopt), "+cpus");
  world.finish("notebook");
  EXPECT_EQ(world.run(), "+big +short");
}

TEST(Backfill, TheQueuesDefaultLimitAndEarlierRunsCount) {
  World world;
  world.queue("q", "", "gpu=16", {},
              {{api::annotations::kBackfill, "true"}, {api::annotations::kDefaultRunTime, "100s"}});
  offer(world, "old", "q", "gpu=8", std::nullopt);
  offer(world, "big", "q", "gpu=16", std::nullopt);
  EXPECT_EQ(bookingsOf(world), "big@101");
  EXPECT_EQ(offer(world, "resumed", "q", "gpu=8", std::nullopt), "");
  world.edit("resumed", [](WorkloadEntry& entry) { entry.pastExecutionTimeSeconds = 2; });
  EXPECT_EQ(world.run(), "+resumed");
}

TEST(Backfill, ALimitBoundsNothingUntilTheChecksHavePassed) {
  World world;
  world.engine.setAdmissionCheck(
      {.metadata = {.key = {"", "check"}},
       .spec = {.controllerName = "example.com/check"},
       .status = {.conditions = {{.type = "Active", .status = "True"}}}});
  world.queue("q", "", "gpu=16");
  offer(world, "old", "q", "gpu=8", 100);
  world.queue(
      "q", "", "gpu=16",
      [](api::ClusterQueueSpec& spec) { spec.admissionChecksStrategy = {{{"check"}}}; },
      kBackfilling);
  offer(world, "big", "q", "gpu=16", 100);
  EXPECT_EQ(bookingsOf(world), "big@101");
  EXPECT_EQ(offer(world, "short", "q", "gpu=1", 1), "");
  EXPECT_THAT(world.why("short"), HasSubstr("its admission checks may take any time"));
  world.edit("old", [](WorkloadEntry& entry) { entry.reservation->admittedAt.reset(); });
  world.run();
  EXPECT_EQ(bookingsOf(world), "big@?");
}

TEST(Backfill, AWorkloadTakesAnotherFlavorInsteadOfTheReservedOne) {
  World world;
  world.queue("q", "", "large: gpu=16 | small: gpu=4", {}, kBackfilling);
  offer(world, "old", "q", "gpu=8", 100);
  offer(world, "big", "q", "gpu=16", 100);
  EXPECT_EQ(offer(world, "long", "q", "gpu=4", 500), "+long");
  EXPECT_EQ(world.assigned("long"), "1 small");
}

TEST(Backfill, TheAnnotationWorksOnWorkloadsThatWaitAlready) {
  World world;
  world.queue("q", "", "gpu=16", strict);
  offer(world, "old", "q", "gpu=8", 100);
  offer(world, "big", "q", "gpu=16", 100);
  offer(world, "long", "q", "gpu=4", 500);
  EXPECT_EQ(offer(world, "short", "q", "gpu=4", 50), "");
  world.queue("q", "", "gpu=16", strict, kBackfilling);
  EXPECT_EQ(world.run(), "+short");
  world.queue("q", "", "gpu=16");
  EXPECT_EQ(world.run(), "+long");
  EXPECT_THAT(world.why("big"), Not(HasSubstr("reserved")));
}

TEST(Backfill, AnAnnotationThatIsNeitherTrueNorFalseStopsTheQueue) {
  World world;
  world.queue("q", "", "gpu=16", {}, {{api::annotations::kBackfill, "yes"}});
  EXPECT_EQ(offer(world, "a", "q", "gpu=1", 1), "");
  EXPECT_THAT(world.why("a"), HasSubstr(R"(muster.dev/backfill]: must be "true" or "false")"));
}

TEST(Backfill, APreemptorMayNotDelayTheReservationEither) {
  World world;
  world.queue("q", "", "gpu=16",
              preempting(api::PreemptionPolicy::LowerPriority, api::PreemptionPolicy::Never),
              kBackfilling);
  offer(world, "high", "q", "gpu=8", 100, 9);
  offer(world, "low", "q", "gpu=8", 50, 0);
  EXPECT_EQ(offer(world, "big", "q", "gpu=16", 100, 5), "");
  EXPECT_EQ(offer(world, "long", "q", "gpu=8", 500, 5), "");
  EXPECT_EQ(offer(world, "short", "q", "gpu=8", 60, 5), "-low");
  EXPECT_EQ(bookingsOf(world), "big@101");
}

TEST(Backfill, APreemptorWaitsForItsVictimInsteadOfMovingToTheReservedFlavor) {
  World world;
  world.queue("q", "", "small: gpu=8 | large: gpu=16",
              preempting(api::PreemptionPolicy::LowerPriority, api::PreemptionPolicy::Never),
              kBackfilling);
  offer(world, "low", "q", "gpu=8", 5000, 0);
  offer(world, "high", "q", "gpu=8", 100, 9);
  offer(world, "big", "q", "gpu=16", 100, 5);
  EXPECT_EQ(offer(world, "long", "q", "gpu=8", 500, 5), "-low");
  world.release("low");
  EXPECT_EQ(world.run(), "+long");
  EXPECT_EQ(world.assigned("long"), "1 small");
  EXPECT_EQ(bookingsOf(world), "big@102");
}

TEST(BackfillInCohort, BorrowersOfOtherQueuesHeedTheReservation) {
  World world;
  world.queue("a", "all", "gpu=16", {}, kBackfilling);
  world.queue("b", "all", "gpu=0");
  offer(world, "guest", "b", "gpu=8", 100);
  offer(world, "big", "a", "gpu=16", 100);
  EXPECT_EQ(offer(world, "long", "b", "gpu=4", 500, 9), "");
  EXPECT_THAT(world.why("long"), HasSubstr("an earlier Workload of ClusterQueue a"));
  EXPECT_EQ(offer(world, "short", "b", "gpu=4", 50), "+short");
  world.finish("big");
  EXPECT_EQ(world.run(), "+long");
}

TEST(BackfillInCohort, NoQueueIsKeptFromItsNominalQuota) {
  World world;
  world.queue("a", "all", "gpu=8", {}, kBackfilling);
  world.queue("b", "all", "gpu=8");
  world.queue("c", "all", "gpu=0");
  offer(world, "old", "a", "gpu=4", 100);
  offer(world, "big", "a", "gpu=16", 100);
  EXPECT_EQ(offer(world, "borrower", "c", "gpu=1", 500), "");
  EXPECT_EQ(offer(world, "owner", "b", "gpu=2", 500), "+owner +borrower");
  EXPECT_EQ(bookingsOf(world), "big@504");
}

TEST(BackfillInCohort, ABorrowingReservationWithNoTimeHoldsOnlyItsOwnQueue) {
  World world;
  world.queue("a", "all", "gpu=0", {}, kBackfilling);
  world.queue("b", "all", "gpu=16");
  world.queue("c", "all", "gpu=0");
  offer(world, "server", "b", "gpu=8", std::nullopt);
  offer(world, "big", "a", "gpu=16", 100);
  EXPECT_EQ(offer(world, "own", "a", "gpu=1", 10), "");
  EXPECT_EQ(offer(world, "other", "c", "gpu=1", 10), "+other");
}

TEST(BackfillInCohort, ALaterReservationIsFittedAroundAnEarlierOne) {
  World world;
  world.cohort("all", "", "gpu=16");
  for (const char* name : {"a", "b"}) world.queue(name, "all", "gpu=0", {}, kBackfilling);
  offer(world, "old", "a", "gpu=8", 100);
  offer(world, "first", "a", "gpu=16", 200);
  EXPECT_EQ(offer(world, "second", "b", "gpu=8", 500), "");
  EXPECT_EQ(bookingsOf(world), "first@101 second@301");
  EXPECT_EQ(offer(world, "short", "b", "gpu=8", 50), "+short");
}

TEST(BackfillInCohort, UnderFairSharingAQueueThatBorrowsMoreReservesNothingFromOneThatBorrowsLess) {
  World world(fairConfig());
  world.cohort("all", "", "gpu=16");
  world.queue("a", "all", "gpu=0", {}, kBackfilling);
  world.queue("b", "all", "gpu=0");
  offer(world, "lasting", "a", "gpu=4", 9000);
  offer(world, "old", "a", "gpu=4", 100);
  offer(world, "big", "a", "gpu=12", 100);
  EXPECT_EQ(offer(world, "more", "b", "gpu=5", 500), "");
  EXPECT_EQ(offer(world, "less", "b", "gpu=3", 500), "+less +more");
}

TEST(BackfillOnRacks, ALongWorkloadIsPlacedOffTheReservedRack) {
  Racks world;
  world.queue("q", "", "gpu=64", {}, kBackfilling);
  world.occupy("soon", "q", "b1-r1-n1", 7);
  world.occupy("late", "q", "b1-r2-n1", 4);
  limit(world, "soon", 100);
  limit(world, "late", 900);
  EXPECT_EQ(offerGang(world, "big", "q", 2, 8, 100), "");
  EXPECT_EQ(bookingsOf(world), "big@101");
  // The tightest fit would be the GPU that is left on b1-r1-n1.
  EXPECT_EQ(offerGang(world, "one", "q", 1, 1, 5000), "+one");
  EXPECT_EQ(world.where("one"), "b1-r2-n1=1");
  EXPECT_EQ(offerGang(world, "node", "q", 1, 8, 5000), "+node");
  EXPECT_EQ(world.where("node"), "b1-r2-n2=1");
  EXPECT_EQ(offerGang(world, "long", "q", 1, 8, 5000), "");
  EXPECT_THAT(world.why("long"), HasSubstr("is reserved for an earlier Workload"));
  EXPECT_EQ(offerGang(world, "short", "q", 1, 8, 50), "+short");
  EXPECT_EQ(world.where("short"), "b1-r1-n2=1");
  world.finish("short");
  world.finish("soon");
  EXPECT_EQ(world.run(), "+big");
}

TEST(BackfillOnRacks, QueuesOutsideTheCohortKeepOffTheNodesToo) {
  Racks world;
  world.queue("a", "", "gpu=32", {}, kBackfilling);
  world.queue("b", "", "gpu=32");
  world.occupy("first", "b", "b1-r1-n1", 8);
  limit(world, "first", 100);
  offerGang(world, "second", "b", 2, 8, 900);
  EXPECT_EQ(offerGang(world, "big", "a", 2, 8, 100), "");
  EXPECT_EQ(bookingsOf(world), "big@101");
  EXPECT_EQ(offerGang(world, "long", "b", 1, 8, 5000), "");
  world.engine.removeNode("b1-r1-n1");
  EXPECT_EQ(world.run(), "+long");
  EXPECT_EQ(bookingsOf(world), "big@902");
}

TEST(BackfillOnRacks, AGangThatOutsidePodsKeepOutGetsNoReservation) {
  Racks world;
  world.queue("q", "", "gpu=32", {}, kBackfilling);
  for (const char* node : {"b1-r1-n1", "b1-r2-n1"}) {
    world.engine.countPod(muster::test::podOnNode(node, 1), +1);
  }
  EXPECT_EQ(offerGang(world, "rack", "q", 2, 8, 100), "");
  EXPECT_EQ(offerGang(world, "node", "q", 1, 8, 5000), "+node");
  EXPECT_EQ(bookingsOf(world), "");
}

}  // namespace
}  // namespace muster::engine::test
