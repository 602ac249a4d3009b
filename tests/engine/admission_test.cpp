#include <gmock/gmock.h>

#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

using testing::HasSubstr;

TEST(Admission, AdmitsWhatFitsAndTheRestWhenRoomIsFreed) {
  World world;
  world.queue("sample-jobs", "general", "on-demand: cpu=4 memory=8Gi");
  world.submit("a", "sample-jobs", "cpu=1 memory=500Mi");
  world.submit("b", "sample-jobs", "cpu=2 memory=1Gi");
  world.submit("c", "sample-jobs", "cpu=2 memory=1Gi");
  EXPECT_EQ(world.run(), "+a +b");
  EXPECT_EQ(world.reserved("sample-jobs"), "on-demand/cpu=3 on-demand/memory=1524Mi");
  EXPECT_EQ(world.why("c"),
            "Pending: insufficient unused quota for cpu in flavor on-demand: pod set main requests "
            "2, and ClusterQueue sample-jobs has a quota of 4");
  world.finish("a");
  EXPECT_EQ(world.run(), "+c");
  world.finish("b");
  world.finish("c");
  EXPECT_EQ(world.reserved("sample-jobs"), "");
  EXPECT_FALSE(world.engine.holdsQuotaIn("sample-jobs"));
}

TEST(Admission, OrdersByPriorityThenTimeThenArrivalThenUid) {
  World world;
  world.queue("q", "", "cpu=9");
  for (const char* name : {"late", "z", "b", "a"}) world.submit(name, "q", "cpu=1");
  world.submit("urgent", "q", "cpu=1", 5);
  for (const char* name : {"z", "b", "a"}) {
    world.edit(name, [](WorkloadEntry& entry) {
      entry.queuedAt = kStart;
      entry.arrival = entry.key.name == "z" ? 1 : 2;
    });
  }
  EXPECT_EQ(world.run(), "+urgent +z +a +b +late");
}

TEST(Admission, BestEffortPassesAnUnfitHeadAndStrictDoesNot) {
  for (const bool isStrict : {false, true}) {
    World world;
    world.queue("q", "", "cpu=4", isStrict ? Tweak(strict) : Tweak());
    world.start("running", "q", "cpu=2");
    world.submit("big", "q", "cpu=3");
    world.submit("small", "q", "cpu=1");
    EXPECT_EQ(world.run(), isStrict ? "" : "+small");
    if (!isStrict) continue;
    EXPECT_THAT(world.why("small"), HasSubstr("waiting behind earlier Workloads"));
    world.edit("big", [](WorkloadEntry& entry) { entry.held = true; });
    EXPECT_EQ(world.run(), "+small");
  }
}

TEST(Admission, AStrictHeadWithholdsItsQuotaFromBorrowers) {
  World world;
  world.queue("owner", "c", "cpu=4", strict);
  world.queue("guest", "c", "cpu=0");
  world.start("first", "guest", "cpu=2");
  world.submit("big", "owner", "cpu=4");
  world.submit("second", "guest", "cpu=1");
  EXPECT_EQ(world.run(), "");
  EXPECT_THAT(world.why("second"), HasSubstr("needed by a Workload ahead of it"));
  world.finish("first");
  EXPECT_EQ(world.run(), "+big");
}

TEST(Admission, ARoundGivesEachQueueOneTurnAndOwnersGoFirst) {
  World world;
  world.queue("a", "c", "cpu=0");
  world.queue("b", "c", "cpu=0");
  world.queue("owner", "c", "cpu=4");
  world.submit("a1", "a", "cpu=1", 9);
  world.submit("a2", "a", "cpu=1", 9);
  world.submit("a3", "a", "cpu=1", 9);
  world.submit("b1", "b", "cpu=1");
  world.submit("own", "owner", "cpu=1");
  EXPECT_EQ(world.run(), "+own +a1 +b1 +a2");
}

TEST(Admission, LimitsBoundWhatAQueueCanReach) {
  const struct {
    const char *name, *own, *sibling, *cohort, *root;
    int reach;
  } cases[] = {
      {"all that is idle", "cpu=2", "cpu=6", "", "", 8},
      {"borrowing limit", "cpu=2/b1", "cpu=6", "", "", 3},
      {"lending limit", "cpu=2", "cpu=6/l2", "", "", 4},
      {"own unlent quota", "cpu=2/l0", "cpu=6/l0", "", "", 2},
      {"quota at every level", "cpu=2", "cpu=1", "cpu=3", "cpu=4", 10},
      {"a cohort's borrowing limit", "cpu=2", "cpu=1", "cpu=0/b1", "cpu=9", 4},
      {"another flavor", "cpu=2", "other: cpu=6", "", "", 2},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.name);
    World world;
    world.cohort("root", "", each.root);
    world.cohort("c", "root", each.cohort);
    world.queue("q", "c", each.own);
    world.queue("sibling", "c", each.sibling);
    world.submit("over", "q", "cpu=" + std::to_string(each.reach) + "001m");
    world.submit("exact", "q", "cpu=" + std::to_string(each.reach));
    EXPECT_EQ(world.run(), "+exact");
    EXPECT_THAT(world.why("over"), HasSubstr("insufficient quota for cpu in flavor f"));
  }
}

TEST(Admission, TheTreeInTheQuotaGuideHasTheNumbersThatItGives) {
  World world;
  world.cohort("company", "", "gpu=4");
  world.cohort("research", "company", "gpu=0/b2");
  world.queue("vision", "research", "gpu=8/b6");
  world.queue("speech", "research", "gpu=8/l5");
  world.queue("serving", "company", "gpu=12/l4");
  const auto most = [](World copy, const std::string& queue) {
    for (int i = 0; i < 32; ++i) copy.submit(std::to_string(i), queue, "gpu=1");
    copy.run();
    return copy.last.admissions.size();
  };
  EXPECT_EQ(most(world, "vision"), 14);
  EXPECT_EQ(most(world, "speech"), 18);
  EXPECT_EQ(most(world, "serving"), 29);
  world.start("w", "vision", "gpu=14");
  EXPECT_EQ(most(world, "speech"), 4);
  EXPECT_EQ(most(world, "serving"), 15);
}

TEST(Admission, QueuesUnderACycleWaitUntilItIsBroken) {
  World world;
  world.queue("q", "leaf", "cpu=1");
  world.cohort("leaf", "x");
  world.cohort("x", "y");
  world.cohort("y", "x", "cpu=1");
  world.submit("w", "q", "cpu=2");
  EXPECT_EQ(world.run(), "");
  EXPECT_THAT(world.why("w"), HasSubstr("form a cycle"));
  world.cohort("y", "", "cpu=1");
  EXPECT_EQ(world.run(), "+w");
  EXPECT_EQ(world.reserved("q"), "f/cpu=2(1)");
}

TEST(Admission, AFinishRewritesNoOtherReason) {
  for (const Tweak& tweak : {Tweak(), Tweak(strict)}) {
    World world;
    world.queue("q", "", "cpu=2", tweak);
    for (int i = 0; i < 9; ++i) world.submit("w" + std::to_string(i), "q", "cpu=1");
    EXPECT_EQ(world.run(), "+w0 +w1");
    EXPECT_EQ(world.last.waits.size(), 7);
    world.finish("w0");
    EXPECT_EQ(world.run(), "+w2");
    EXPECT_EQ(world.last.waits.size(), 0);
  }
}

TEST(Admission, RepeatingAnObjectWakesNobody) {
  World world;
  world.queue("q", "c", "cpu=1");
  world.start("a", "q", "cpu=1");
  world.submit("b", "q", "cpu=1");
  world.run();
  world.engine.takeChangedQueues();
  world.queue("q", "c", "cpu=1");
  world.flavor("f");
  for (const auto& [name, entry] : world.entries) world.engine.setWorkload(entry);
  EXPECT_FALSE(world.engine.hasWork());
  EXPECT_TRUE(world.engine.takeChangedQueues().clusterQueues.empty());
}

TEST(Admission, ARefusedWriteRequeues) {
  World world;
  world.queue("q", "", "cpu=1");
  world.start("a", "q", "cpu=1");
  world.release("a");
  EXPECT_EQ(world.reserved("q"), "");
  EXPECT_EQ(world.run(), "+a");
}

TEST(Admission, ALongLineOfDistinctShapesKeepsItsOrder) {
  World world;
  world.queue("q", "", "cpu=1");
  for (int i = 0; i < 300; ++i) {
    world.submit(std::to_string(i), "q",
                 "cpu=" + std::to_string(i % 100 == 50 ? 600 + i : 1001 + i) + "m", i % 7);
  }
  for (const std::string name : {"250", "150", "50"}) {
    EXPECT_EQ(world.run(), "+" + name);
    world.finish(name);
  }
  EXPECT_EQ(world.run(), "");
}

TEST(Admission, HugeAmountsNeitherWrapNorStick) {
  World world;
  world.queue("q", "c", "cpu=9E memory=9E");
  world.queue("other", "c", "cpu=9E memory=9E");
  world.start("small", "q", "memory=1");
  world.submit("huge", "q", "memory=8E");
  world.edit("huge", [](WorkloadEntry& entry) { entry.demand.podSets[0].count = 2'000'000'000; });
  EXPECT_EQ(world.run(), "");
  EXPECT_THAT(world.why("huge"), HasSubstr("more than can be counted"));
  world.edit("huge", [](WorkloadEntry& entry) {
    const api::PodSetAssignment all{.flavors = {{"memory", "f"}},
                                    .resourceUsage = resources("memory=1e30")};
    entry.reservation = {.admission = {"q", {all, all, all}}};
  });
  world.submit("next", "other", "memory=1");
  EXPECT_EQ(world.run(), "");
  world.finish("huge");
  EXPECT_EQ(world.run(), "+next");
  EXPECT_EQ(world.reserved("q"), "f/memory=1");
}

TEST(Admission, ReclaimablePodsFreeTheirQuotaOnce) {
  World world;
  world.queue("q", "", "cpu=10");
  const auto reclaim = [&](int left) {
    world.edit("w", [&](WorkloadEntry& entry) {
      entry.demand.podSets[0].count = left;
      if (entry.reservation) entry.reservation->reclaimablePods = {{"main", 10 - left}};
    });
  };
  world.submit("w", "q", "cpu=1");
  reclaim(8);
  EXPECT_EQ(world.run(), "+w");
  reclaim(8);
  EXPECT_EQ(world.reserved("q"), "f/cpu=8");
  reclaim(5);
  EXPECT_EQ(world.reserved("q"), "f/cpu=5");
}

TEST(Admission, BlockAdmissionStartsOneAtATimeAndTreesTakeTurns) {
  api::Config config = api::defaultConfig();
  config.waitForPodsReady->blockAdmission = true;
  World world(config);
  world.queue("a", "", "cpu=2");
  world.queue("b", "", "cpu=1");
  for (const std::string name : {"a1", "a2", "a3", "b1"})
    world.submit(name, name.substr(0, 1), "cpu=1");
  for (const std::string name : {"a1", "b1", "a2"}) {
    EXPECT_EQ(world.run(), "+" + name);
    if (name == "a1") {
      EXPECT_THAT(world.why("b1"), testing::StartsWith("Waiting: "));
    }
    world.edit(name, [](WorkloadEntry& entry) { entry.reservation->podsReady = true; });
    EXPECT_TRUE(world.engine.hasWork());
  }
  EXPECT_EQ(world.run(), "");
  EXPECT_THAT(world.why("a3"), testing::StartsWith("Pending: insufficient unused quota"));
}

TEST(Admission, ACopyGoesItsOwnWay) {
  World world;
  world.queue("q", "", "cpu=1");
  world.start("a", "q", "cpu=1");
  world.submit("b", "q", "cpu=1");
  world.run();
  World forecast = world;
  forecast.finish("a");
  EXPECT_EQ(forecast.run(), "+b");
  EXPECT_EQ(world.run(), "");
  EXPECT_EQ(world.engine.clusterQueueStatus("q").pendingWorkloads, 1);
}

TEST(Admission, KnowsWhetherALateAdmissionWouldOvercommit) {
  World world;
  world.queue("q", "", "cpu=3");
  world.start("a", "q", "cpu=2");
  const auto overcommits = [&](const char* queue, const char* flavor, const char* usage) {
    return world.engine.wouldOvercommit(
        {queue, {{.flavors = {{"cpu", flavor}}, .resourceUsage = resources(usage)}}});
  };
  EXPECT_FALSE(overcommits("q", "f", "cpu=1"));
  EXPECT_TRUE(overcommits("q", "f", "cpu=1001m"));
  EXPECT_TRUE(overcommits("q", "unlisted", "cpu=1"));
  EXPECT_TRUE(overcommits("missing", "f", "cpu=1"));
}

}  // namespace
}  // namespace muster::engine::test
