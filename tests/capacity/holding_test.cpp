#include <fmt/format.h>

#include "tests/capacity/fleet.h"

namespace muster::capacity {
namespace {

// Books a gang and orders its machines.
Booking bookAndOrder(Fleet& fleet, const Booking& booking,
                     const std::vector<Booking>& others = {}) {
  Board board(fleet);
  board.hold(others);
  const Plan plan = board.book(booking);
  EXPECT_FALSE(plan.refusal) << bought(plan);
  fleet.order(plan.purchase);
  return plan.standing.booking;
}

Plan repaired(const Fleet& fleet, const Booking& booking, int podsWithoutRoom) {
  Board board(fleet);
  const Standing standing = board.hold({booking}).front();
  EXPECT_EQ(standing.podsWithoutRoom, podsWithoutRoom);
  return board.book(standing.booking);
}

TEST(Holding, ANodeIsStartingUntilItsGpusShowAndNoSecondOneIsBought) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=4,gpu=1", 9);
  const Booking booking = bookAndOrder(fleet, gang("gpu=1", 2));
  EXPECT_EQ(fleet.standing(booking).nodesReady, 0);
  fleet.boot("gpu", 2);
  fleet.edit("gpu-2").allocatable.erase("nvidia.com/gpu");
  const Standing starting = fleet.standing(booking);
  EXPECT_EQ(placesOf(starting), "gpu-1:1 gpu-2:1");
  EXPECT_EQ(starting.nodesReady, 1);
  EXPECT_FALSE(starting.ready());
  EXPECT_EQ(bought(repaired(fleet, starting.booking, 0)), "");

  Fleet late = fleet;
  late.now += std::chrono::minutes(15);
  EXPECT_EQ(bought(repaired(late, starting.booking, 1)), "gpu=1");

  fleet.edit("gpu-2").allocatable["nvidia.com/gpu"] = Quantity::whole(1);
  EXPECT_TRUE(fleet.standing(starting.booking).ready());
}

TEST(Holding, ABookingShrinksAsItsPodsBindWhereverTheyDo) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=8,gpu=4", 9);
  fleet.grow("gpu", 2);
  const Booking booking = bookAndOrder(fleet, gang("gpu=1", 6));
  fleet.bind(booking, 0, "gpu-2", 3);
  const Standing partly = fleet.standing(booking);
  EXPECT_EQ(placesOf(partly), "gpu-1:3 gpu-2:3");
  EXPECT_EQ(partly.podsBound, 3);
  EXPECT_TRUE(partly.ready());
  fleet.bind(booking, 0, "gpu-1", 3);
  Board board(fleet);
  EXPECT_TRUE(board.hold({booking}).front().consumed());
  EXPECT_EQ(bought(board.book(gang("gpu=1", 2, "next"))), "");
}

TEST(Holding, AFailedPodsRoomIsKeptForItsSuccessorButNotAFinishedOnes) {
  Fleet fleet;
  fleet.addNode("n1", "cpu=2");
  const Booking booking = bookAndOrder(fleet, gang("cpu=1", 2));
  api::ClusterPod& pod = fleet.run("n1", podView("cpu=1"));
  pod.request = "gang";
  pod.terminal = true;
  EXPECT_EQ(fleet.standing(booking).podsUnbound, 2);
  pod.succeeded = true;
  EXPECT_EQ(fleet.standing(booking).podsUnbound, 1);
}

TEST(Holding, PodsCountTowardsTheirOwnPodSet) {
  Fleet fleet;
  fleet.addNode("n1", "cpu=8");
  Booking steered = bookAndOrder(fleet, gang({{podView("cpu=1"), 2}, {podView("cpu=1"), 2}}));
  Booking plain{{"team", "plain"}, {{podView("cpu=1"), 2}, {podView("cpu=2"), 2}}};
  for (Booking* booking : {&steered, &plain}) {
    Fleet copy = fleet;
    booking->places.clear();
    copy.bind(*booking, 1, "n1");
    EXPECT_EQ(placesOf(copy.standing(*booking)), "n1:0+1");
  }
}

TEST(Holding, AFailedMachineIsReplacedFromAnotherGroupIfItsOwnIsBackedOff) {
  Fleet fleet;
  fleet.addGroup("first", "cpu=4,gpu=1", 9);
  fleet.addGroup("second", "cpu=8,gpu=1", 9);
  const Booking booking = bookAndOrder(fleet, gang("gpu=1", 3));
  fleet.boot("first", 1);
  fleet.order({{"first", -1}});
  EXPECT_EQ(bought(repaired(fleet, booking, 1)), "first=1");
  fleet.group("first").backedOff = true;
  EXPECT_EQ(placesOf(repaired(fleet, booking, 1).standing), "first-1:1 (first):1 (second):1");
}

TEST(Holding, WhatAGangThatGivesUpHadBoughtIsSpare) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=4,gpu=1", 9);
  const Booking booking = bookAndOrder(fleet, gang("gpu=1", 3));
  fleet.boot("gpu", 1);
  fleet.order({{"gpu", -1}});
  fleet.group("gpu").backedOff = true;
  Board board(fleet);
  EXPECT_TRUE(board.book(board.hold({booking}).front().booking).refusal);
  EXPECT_EQ(board.spareUpcoming("gpu"), 0);
  EXPECT_FALSE(board.isSpare("gpu-1"));
  board.release(booking.request);
  EXPECT_EQ(board.spareUpcoming("gpu"), 1);
  EXPECT_TRUE(board.isSpare("gpu-1"));
}

TEST(Holding, RoomThatIsLostIsFoundOrBoughtAgain) {
  using Mishap = void (*)(Fleet&);
  const Mishap mishaps[] = {
      [](Fleet& f) { f.run("gpu-1", podView("gpu=1")); },
      [](Fleet& f) { f.run("", podView("gpu=1")).nominatedNodeName = "gpu-1"; },
      [](Fleet& f) {
        f.run("gpu-1", podView("", "", podTerm("podAntiAffinity", "a", api::kHostnameLabel)));
      },
      [](Fleet& f) { f.edit("gpu-1").unschedulable = true; },
      [](Fleet& f) { f.edit("gpu-1").ready = false; },
      [](Fleet& f) { f.edit("gpu-1").taints = {{kToBeDeletedTaint}}; },
      [](Fleet& f) { f.leaving = {"gpu-1"}; },
      [](Fleet& f) { f.nodes.erase(f.nodes.begin()); },
  };
  for (const Mishap& mishap : mishaps) {
    SCOPED_TRACE(&mishap - mishaps);
    Fleet fleet;
    fleet.now += std::chrono::hours(1);
    fleet.addGroup("gpu", "cpu=4,gpu=1", 9);
    fleet.grow("gpu", 2);
    const Booking booking = bookAndOrder(fleet, gang({{podView("gpu=1", "app=a"), 2}}));
    mishap(fleet);
    EXPECT_EQ(placesOf(repaired(fleet, booking, 1).standing), "gpu-2:1 (gpu):1");
    fleet.grow("gpu", 1);
    EXPECT_EQ(placesOf(repaired(fleet, booking, 1).standing), "gpu-2:1 gpu-3:1");
  }
}

TEST(Holding, TheOldestGangGetsTheFirstMachinesAndKeepsNoOthers) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=4,gpu=1", 4);
  const Booking older = bookAndOrder(fleet, gang("gpu=1", 2, "older"));
  const Booking newer = bookAndOrder(fleet, gang("gpu=1", 2, "newer"), {older});
  fleet.boot("gpu", 3);
  Board board(fleet);
  const std::vector<Standing> standings = board.hold({older, newer});
  EXPECT_EQ(placesOf(standings[0]), "gpu-1:1 gpu-2:1");
  EXPECT_EQ(placesOf(standings[1]), "gpu-3:1 (gpu):1");
  const Plan third = board.book(gang("gpu=1", 1, "third"));
  ASSERT_TRUE(third.refusal);
  EXPECT_TRUE(third.refusal->waitingCouldHelp);
}

TEST(Holding, SmallGangsShareAMachineThatIsOnOrder) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=8,gpu=8", 9);
  std::vector<Booking> bookings;
  for (const char* name : {"a", "b", "c", "d"}) {
    bookings.push_back(bookAndOrder(fleet, gang("gpu=1", 2, name), bookings));
  }
  EXPECT_EQ(fleet.group("gpu").targetSize, 1);
  fleet.boot("gpu", 1);
  for (const Standing& each : Board(fleet).hold(bookings)) EXPECT_EQ(placesOf(each), "gpu-1:2");
}

TEST(Holding, NoGangCountsOnRoomThatKubeSchedulerMayGiveToAnother) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=8,gpu=4", 2);
  fleet.grow("gpu", 2);
  const Booking first = bookAndOrder(fleet, gang("gpu=1", 6, "first"));
  Board board(fleet);
  board.hold({first});
  const Plan second = board.book(gang("gpu=2", 1, "second"));
  ASSERT_TRUE(second.refusal);
  EXPECT_TRUE(second.refusal->waitingCouldHelp);
}

TEST(Holding, PlacesThatMakeNoSenseHoldNothing) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=2", 9);
  fleet.grow("cpu", 1);
  Booking booking = gang("cpu=1", 4);
  booking.places = {{"gone", "", {1}},     {"", "gone", {1}},  {"", "cpu", {-3}},
                    {"cpu-1", "", {9, 9}}, {"cpu-1", "", {9}}, {"", "cpu", {}}};
  EXPECT_EQ(placesOf(repaired(fleet, booking, 2).standing), "cpu-1:2 (cpu):2");
}

TEST(NodeTemplate, ItIsASampleWithoutWhatIsPeculiarToThatNode) {
  const auto sample = test::readyNode(
      "n1", "cpu=3500m", "zone=a,booking.muster.dev/x=true",
      "spec: {unschedulable: true, taints: [{key: gpu, effect: NoSchedule}, {key: mine}, "
      "{key: node.kubernetes.io/disk-pressure}, {key: ToBeDeletedByClusterAutoscaler}, "
      "{key: startup-taint.cluster-autoscaler.kubernetes.io/cni}]}");
  const std::vector<std::string> startup{"mine"};
  const auto node = *nodeTemplate({test::amounts("cpu=4"), {{"pool", "p"}}}, sample.get(), startup);
  EXPECT_EQ(node->allocatable, test::amounts("cpu=3500m,memory=64Gi,pods=110"));
  EXPECT_THAT(node->taints, ElementsAre(api::Taint{"gpu", "", "NoSchedule"}));
  EXPECT_FALSE(node->unschedulable);
  EXPECT_EQ(lookup(node->metadata.labels, "zone"), "a");
  EXPECT_EQ(lookup(node->metadata.labels, "pool"), "p");
  EXPECT_FALSE(node->metadata.labels.contains("booking.muster.dev/x"));
  EXPECT_NE(lookup(node->metadata.labels, api::kHostnameLabel), "n1");
}

TEST(NodeTemplate, DeclaredGpusAreNeverLostUnlessTheyAreSliced) {
  const std::pair<const char*, const char*> rows[] = {
      {"cpu=4", "gpu=8"},
      {"cpu=4,gpu=0", "gpu=8"},
      {"cpu=4,gpu=7", "gpu=8"},
      {"cpu=4,gpu=32", "gpu=32"},
      {"cpu=4,nvidia.com/mig-1g.5gb=56", "nvidia.com/mig-1g.5gb=56"}};
  const DeclaredNode declared{test::amounts("cpu=4,gpu=8")};
  for (const auto& [shown, gpus] : rows) {
    const auto first = *nodeTemplate(declared, test::readyNode("n1", shown).get(), {});
    const auto remembered = *nodeTemplate(declared, first.get(), {});
    EXPECT_EQ(remembered->allocatable,
              test::amounts(fmt::format("cpu=4,memory=64Gi,pods=110,{}", gpus)));
  }
}

TEST(NodeTemplate, WithoutCapacityItSaysWhatToSet) {
  const auto made = nodeTemplate({test::amounts("cpu=4")}, nullptr, {});
  ASSERT_FALSE(made);
  EXPECT_THAT(made.error().message, HasSubstr("capacity.cluster-autoscaler.kubernetes.io/memory"));
}

TEST(NodeTemplate, ANodeHasStartedOnceItLacksNothing) {
  const std::tuple<const char*, const char*, const char*> rows[] = {
      {"cpu=1", "", ""},
      {"cpu=1", "status: {conditions: []}", "it is not Ready"},
      {"cpu=1", "spec: {taints: [{key: node.kubernetes.io/not-ready}]}", "it has a startup taint"},
      {"cpu=1,gpu=0", "metadata: {labels: {cluster-api/accelerator: a}}",
       "its GPUs are not allocatable"},
      {"cpu=1,amd.com/gpu=1", "metadata: {labels: {cluster-api/accelerator: a}}", ""},
  };
  for (const auto& [resources, more, lack] : rows) {
    EXPECT_EQ(stillLacks(*test::readyNode("n1", resources, "", more), nullptr, {}), lack) << more;
  }
}

}  // namespace
}  // namespace muster::capacity
