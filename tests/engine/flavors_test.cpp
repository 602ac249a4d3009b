#include <gmock/gmock.h>

#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

void shapeAs(World& world, const std::string& name, const api::PodShape& pod) {
  world.edit(name, [&](WorkloadEntry& entry) {
    entry.demand.podSets[0].shape = std::make_shared<const api::PodShape>(pod);
  });
}

api::Config configWithout(const char* gate) {
  api::Config config = api::defaultConfig();
  config.featureGates[gate] = false;
  return config;
}

TEST(Flavors, TaintsAndLabelsDecideWhichAreEligible) {
  World world;
  world.flavor("spot", {.nodeTaints = {{"spot", "true", "NoSchedule"}}});
  world.flavor("a100", {.nodeLabels = {{"gpu", "a100"}}});
  world.queue("q", "", "spot: cpu=9 | a100: cpu=9");
  for (const char* name : {"plain", "tolerant", "picky"}) world.submit(name, "q", "cpu=1");
  shapeAs(world, "tolerant", {.tolerations = {{"spot", "Exists"}}});
  shapeAs(world, "picky", {.nodeSelector = {{"gpu", "h100"}}});
  EXPECT_EQ(world.run(), "+plain +tolerant");
  EXPECT_EQ(world.assigned("plain"), "1 a100");
  EXPECT_EQ(world.assigned("tolerant"), "1 spot");
  EXPECT_THAT(
      world.why("picky"),
      testing::HasSubstr(
          "untolerated taint spot=true:NoSchedule in flavor spot; flavor a100 doesn't match"));
  world.flavor("spot", {.nodeTaints = {{"spot", "true", "NoSchedule"}},
                        .tolerations = {{"spot", "Exists"}}});
  EXPECT_EQ(world.run(), "+picky");
}

TEST(Flavors, PodSetsAccumulateAndEachTakesOneFlavorOfEachGroup) {
  World world;
  world.queue("q", "", "one: cpu=3 pods=9 | two: cpu=3 pods=9 ; cards: gpu=1");
  world.submit("w", "q", "cpu=2 gpu=1");
  world.edit("w", [](WorkloadEntry& entry) {
    entry.demand.podSets.push_back({.name = "workers", .count = 2, .perPod = resources("cpu=1")});
  });
  EXPECT_EQ(world.run(), "+w");
  EXPECT_EQ(world.assigned("w"), "1 cards one, 2 two");
  EXPECT_EQ(world.reserved("q"), "one/cpu=2 one/pods=1 two/cpu=2 two/pods=2 cards/gpu=1");
}

TEST(Flavors, TheFirstPodSetLeavesALaterOneTheOnlyFlavorThatItFits) {
  World world;
  world.queue("q", "", "one: cpu=4 | two: cpu=2");
  world.submit("w", "q", "cpu=1");
  world.edit("w", [](WorkloadEntry& entry) {
    entry.demand.podSets.push_back({"workers", 4, {}, resources("cpu=1")});
  });
  EXPECT_EQ(world.run(), "+w");
  EXPECT_EQ(world.reserved("q"), "one/cpu=4 two/cpu=1");
}

TEST(Flavors, AnUncoveredResourceBlocksUnlessItIsZeroOrIgnored) {
  for (const bool ignore : {false, true}) {
    api::Config config = api::defaultConfig();
    if (ignore) config.resources.quotaCheckStrategy = api::QuotaCheckStrategy::IgnoreUndeclared;
    World world(config);
    world.queue("q", "", "cpu=9");
    world.start("zero", "q", "cpu=1 gpu=0");
    world.submit("w", "q", "cpu=1 gpu=2");
    EXPECT_EQ(world.run(), ignore ? "+w" : "");
    if (ignore) continue;
    EXPECT_THAT(world.why("w"), testing::HasSubstr("resource gpu unavailable in ClusterQueue q"));
  }
}

TEST(Flavors, ResourcesBeyondTheRoughBoundStillCount) {
  World world;
  world.queue("q", "", "a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1");
  world.submit("first", "q", "j=1");
  world.submit("second", "q", "j=1");
  EXPECT_EQ(world.run(), "+first");
}

TEST(Flavors, FungibilityChoosesBetweenPreemptingBorrowingAndMovingOn) {
  using enum api::FungibilityPolicy;
  const struct {
    api::FlavorFungibility rule;
    const char* lastQuota;
    const char* outcome;
    bool gate = true;
  } cases[] = {
      {{}, "1", "1 borrowed"},
      {{MayStopSearch, MayStopSearch}, "1", "-v"},
      {{TryNextFlavor, TryNextFlavor}, "1", "1 last"},
      {{TryNextFlavor, TryNextFlavor}, "0", "1 borrowed"},
      {{TryNextFlavor, TryNextFlavor, api::FungibilityPreference::PreemptionOverBorrowing},
       "0",
       "-v"},
      {{TryNextFlavor, MayStopSearch}, "1", "1 borrowed", false},
  };
  for (const auto& each : cases) {
    World world(each.gate ? api::defaultConfig() : configWithout("FlavorFungibility"));
    world.queue("q", "c",
                std::string("taken: cpu=1 | borrowed: cpu=0 | last: cpu=") + each.lastQuota,
                [&](api::ClusterQueueSpec& spec) {
                  spec.flavorFungibility = each.rule;
                  spec.preemption.withinClusterQueue = api::PreemptionPolicy::LowerPriority;
                });
    world.cohort("c", "", "borrowed: cpu=1");
    world.start("v", "q", "cpu=1");
    world.submit("p", "q", "cpu=1", 1);
    const std::string outcome = world.run();
    EXPECT_EQ(outcome == "+p" ? world.assigned("p") : outcome, each.outcome) << &each - cases;
  }
}

TEST(Flavors, PartialAdmissionTakesTheMostPodsThatFit) {
  const struct {
    int minCount;
    bool gate;
    const char* assigned;
  } cases[] = {{1, true, "7 f"}, {7, true, "7 f"}, {8, true, "none"}, {1, false, "none"}};
  for (const auto& each : cases) {
    World world(each.gate ? api::defaultConfig() : configWithout("PartialAdmission"));
    world.queue("q", "", "cpu=15");
    world.submit("w", "q", "cpu=2");
    world.edit("w", [&](WorkloadEntry& entry) {
      entry.demand.podSets[0].count = INT32_MAX;
      entry.demand.podSets[0].minCount = each.minCount;
    });
    world.run();
    EXPECT_EQ(world.assigned("w"), each.assigned);
  }
}

TEST(Gates, EachChangesWhoGoesFirst) {
  const struct {
    const char* off;
    const char* order;
  } cases[] = {{"", "+owner +urgent +old"},
               {"PrioritySortingWithinCohort", "+owner +old +urgent"},
               {"FairSharingPrioritizeNonBorrowing", "+urgent +old +owner"},
               {"HierarchicalCohorts", "+owner"}};
  for (const auto& each : cases) {
    api::Config config = configWithout(each.off);
    config.fairSharing = fairConfig().fairSharing;
    World world(config);
    world.cohort("c", "", "cpu=9");
    world.queue("owner", "c", "cpu=1 gpu=0");
    world.queue("old", "c", "cpu=0 gpu=1");
    world.queue("urgent", "c", "cpu=0");
    world.start("gpu", "owner", "gpu=1");
    for (const std::string name : {"old", "urgent", "owner"}) {
      world.submit(name, name, "cpu=1", name == "urgent" ? 1 : 0);
    }
    EXPECT_EQ(world.run(), each.order) << each.off;
  }
}

}  // namespace
}  // namespace muster::engine::test
