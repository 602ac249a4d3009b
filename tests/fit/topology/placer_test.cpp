#include <gmock/gmock.h>

#include "tests/fit/topology/bed.h"
#include "tests/support/room.h"

namespace muster::fit::topology {
namespace {

const api::TopologyRequest kOneRack{.required = "rack"};

// Racks of 16, 12 and 8 GPUs.
Bed threeRacks() {
  return Bed({{"b1-r1-n1", 8}, {"b1-r1-n2", 8}, {"b1-r2-n1", 8}, {"b1-r2-n2", 4}, {"b2-r1-n1", 8}});
}

TEST(Placer, TakesTheTightestDomainAndWidensOnlyWhereThatIsAllowed) {
  Bed bed = threeRacks();
  EXPECT_EQ(bed.place({gangAsking(2, 4, kOneRack)}), "b2-r1-n1=2");
  EXPECT_EQ(bed.place({gangAsking(3, 4, kOneRack)}), "b1-r2-n1=2 b1-r2-n2=1");
  EXPECT_EQ(bed.place({gangAsking(5, 4, {.preferred = "rack"})}),
            "b1-r1-n1=2 b1-r1-n2=2 b1-r2-n2=1");
  EXPECT_EQ(bed.place({gangAsking(8, 4, {.preferred = "rack"})}),
            "b1-r1-n1=2 b1-r1-n2=2 b1-r2-n1=2 b1-r2-n2=1 b2-r1-n1=1");
  EXPECT_EQ(bed.place({gangAsking(3, 4, {})}), "b1-r1-n1=2 b1-r2-n2=1");
  EXPECT_EQ(bed.place({gangAsking(3, 4, kOneRack, "main", {"block", "rack"})}), "b1-r2=3");
}

TEST(Placer, SaysWhatIsFreeAndWhichNodesAreLeftOut) {
  Bed bed = threeRacks();
  bed.site.countPod(test::podOnNode("b1-r1-n1", 2), +1);
  EXPECT_EQ(bed.place({gangAsking(4, 4, kOneRack)}),
            "pod set main needs 16 GPUs in one rack; the best, r1, has 14 free");
  bed.site.countPod(test::podOnNode("b1-r1-n2", 2), +1);
  bed.edit("b1-r2-n1", [](api::Node& node) { node.sickGpus = true; });
  bed.edit("b2-r1-n1", [](api::Node& node) { node.metadata.labels.erase("rack"); });
  EXPECT_EQ(
      bed.place({gangAsking(3, 4, kOneRack)}),
      "pod set main needs 12 GPUs in one rack; the best, r1, has 12 free, but room for only 2 "
      "of the 3 pods; left out: 1 node (no label rack), 1 node (sick GPUs)");
  EXPECT_THAT(bed.place({gangAsking(5, 4, kOneRack)}),
              testing::HasSubstr("even with nothing running, at most 4 of its 5 pods would fit"));
  EXPECT_THAT(Bed().place({gangAsking(1, 1, kOneRack)}), testing::HasSubstr("no node matches"));
}

TEST(Placer, RefusesLevelsThatTheTopologyLacksOrNestsOtherwise) {
  const Gang podSet{"main", test::podWithGpus(1), 4, test::kRackLevels};
  EXPECT_EQ(gangOf(podSet, {.required = "row"}).error().message,
            "asks for the level row, and the levels are block, rack, kubernetes.io/hostname");
  EXPECT_EQ(
      gangOf(podSet,
             {.required = "rack", .podSetSliceRequiredTopology = "block", .podSetSliceSize = 2})
          .error()
          .message,
      "asks for slices by block within rack, which is the narrower level");
}

TEST(Placer, AStrictPodSetGoesFirstIfALooseOneWouldSpoilItsRack) {
  Bed bed({{"b1-r1-n1", 2}, {"b1-r1-n2", 2}, {"b1-r2-n1", 3}});
  EXPECT_EQ(bed.place({gangAsking(1, 1, {}, "launcher"), gangAsking(4, 1, kOneRack)}),
            "b1-r2-n1=1, b1-r1-n1=2 b1-r1-n2=2");
}

TEST(Placer, PodsWithAHostPortOrThatRepelTheirLikeGetANodeEach) {
  const std::string port = "containers: [{ports: [{hostPort: 29500}]}]";
  for (const std::string& spec :
       {port, test::podTerm("podAntiAffinity", "a", api::kHostnameLabel)}) {
    std::string problem;
    const api::PodTemplate pod =
        api::readPodTemplate(test::podJson("gpu=1", "app=a", spec), problem);
    Bed bed({{"b1-r1-n1", 8}, {"b1-r1-n2", 8}});
    Gang gang = gangAsking(2, 1, kOneRack);
    gang.pod = podOf(pod, "ns", {});
    EXPECT_EQ(bed.place({gang}), "b1-r1-n1=1 b1-r1-n2=1");
    bed.site.countPod({.node = "b1-r1-n1",
                       .footprint = std::make_shared<const Footprint>(footprintOf(pod, "ns"))},
                      +1);
    EXPECT_THAT(bed.place({gang}), testing::HasSubstr("needs"));
  }
}

TEST(Site, APodCountsOnceFromItsPlacementUntilItIsGone) {
  Bed bed({{"b1-r1-n1", 8}});
  const Gang half = gangAsking(1, 4, kOneRack, "next");
  const Gang whole = gangAsking(1, 8, kOneRack, "next");
  const auto fits = [&](const Gang& gang, View view) {
    return Placer(bed.site, {gang}).fits(view);
  };
  bed.hold(gangAsking(1, 4, kOneRack));
  BoundPod pod = test::podOnNode("b1-r1-n1", 4, {"ns", "main"});
  pod.terminating = true;
  bed.site.countPod(pod, +1);
  EXPECT_TRUE(fits(half, View::Now));
  EXPECT_FALSE(fits(whole, View::Soon));
  bed.site.vacate({"ns", "main"});
  EXPECT_FALSE(fits(whole, View::Now));
  EXPECT_TRUE(fits(whole, View::Soon));
  bed.site.countPod(pod, -1);
  EXPECT_TRUE(fits(whole, View::Now));
}

TEST(Site, RoomInARackFollowsThePodsToTheNodesThatTheSchedulerChose) {
  Bed bed({{"b1-r1-n1", 8}, {"b1-r1-n2", 8}});
  bed.hold(gangAsking(1, 8, kOneRack, "main", {"block", "rack"}));
  EXPECT_EQ(bed.place({gangAsking(1, 8, kOneRack)}), "b1-r1-n2=1");
  bed.site.countPod(test::podOnNode("b1-r1-n2", 8, {"ns", "main"}), +1);
  EXPECT_EQ(bed.place({gangAsking(1, 8, kOneRack)}), "b1-r1-n1=1");
}

TEST(Repair, KeepsTheRanksAndTheRackOrFails) {
  Bed bed({{"b1-r1-n1", 4}, {"b1-r1-n2", 4}, {"b1-r1-n3", 4}, {"b1-r2-n1", 4}});
  const Gang gang = gangAsking(4, 2, kOneRack);
  const Berth berth = bed.hold(gang);
  const auto mended = [&] {
    Site::Trial trial(bed.site);
    const auto domains = repair(bed.site, trial, gang, api::domainsOf(berth.assignment),
                                outagesOf(bed.site, berth).at(0), {});
    return domains ? test::textOfDomains(*domains) : domains.error().message;
  };
  bed.edit("b1-r1-n1", [](api::Node& node) { node.sickGpus = true; });
  EXPECT_TRUE(outagesOf(bed.site, berth).empty());
  bed.site.removeNode("b1-r1-n1");
  bed.site.settle();
  EXPECT_EQ(mended(), "b1-r1-n3=2 b1-r1-n2=2");
  bed.site.countPod(test::podOnNode("b1-r1-n3", 1), +1);
  EXPECT_EQ(mended(), "rack r1 has no room for 2 more of pod set main");
}

const api::TopologyAssignment& twoNodesOfTwo() {
  static const std::vector<api::Domain> kDomains{{{"a"}, 2}, {{"b"}, 2}};
  static const auto kAssignment = api::assignmentOf({api::kHostnameLabel}, kDomains);
  return kAssignment;
}

std::string dealt(Pinboard& board, const std::vector<std::optional<std::int64_t>>& ranks) {
  std::string nodes;
  for (const auto& pin : board.assign(ranks)) nodes += pin ? pin->begin()->second : "-";
  return nodes;
}

TEST(Pinboard, RanksGoFirstAndNoDomainGetsMoreThanItsCount) {
  Pinboard board(twoNodesOfTwo(), 4, {});
  EXPECT_TRUE(board.occupy({{api::kHostnameLabel, "b"}}));
  EXPECT_FALSE(board.occupy({{api::kHostnameLabel, "c"}}));
  EXPECT_EQ(dealt(board, {std::nullopt, 3, 0, 9}), "aba-");
}

TEST(Pinboard, AFailedNodeIsLostOnlyAsFarAsPodsStillNeedIt) {
  const auto lost = [](Outage::Kind kind, int running, int needed, bool podsWait) {
    Pinboard board(twoNodesOfTwo(), needed, {{"main", "a", kind, "", 2}});
    for (int pod = 0; pod < running; ++pod) board.occupy({{api::kHostnameLabel, "a"}});
    const std::vector<Outage> losses = board.losses(podsWait);
    return losses.empty() ? 0 : losses.front().pods;
  };
  using enum Outage::Kind;
  EXPECT_EQ(lost(NotReady, 2, 4, false), 0);
  EXPECT_EQ(lost(NotReady, 0, 4, false), 2);
  EXPECT_EQ(lost(NotReady, 0, 2, false), 0);
  EXPECT_EQ(lost(Gone, 2, 4, false), 2);
  EXPECT_EQ(lost(Barred, 1, 4, false), 0);
  EXPECT_EQ(lost(Barred, 1, 4, true), 1);

  Pinboard board(twoNodesOfTwo(), 4, {{"main", "a", NotReady, "", 2}});
  EXPECT_EQ(dealt(board, {0, 2}), "-b");
}

}  // namespace
}  // namespace muster::fit::topology
