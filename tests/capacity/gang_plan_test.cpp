#include "tests/capacity/fleet.h"

namespace muster::capacity {
namespace {

using Cause = Refusal::Cause;

TEST(GangPlan, FreeRoomComesFirstThenMachinesOnOrderThenNewOnes) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=8,gpu=2", 9);
  fleet.grow("gpu", 2);
  fleet.order({{"gpu", 1}});
  fleet.run("gpu-2", podView("gpu=1"));
  fleet.run("gpu-1", podView("gpu=2")).terminal = true;
  const std::tuple<int, const char*, const char*, int> rows[] = {
      {1, "", "gpu-2:1", 1},
      {3, "", "gpu-1:2 gpu-2:1", 2},
      {5, "", "gpu-1:2 gpu-2:1 (gpu):2", 2},
      {6, "gpu=1", "gpu-1:2 gpu-2:1 (gpu):2 (gpu):1", 2},
  };
  for (const auto& [pods, purchase, places, ready] : rows) {
    const Plan plan = fleet.plan(gang("gpu=1", pods));
    EXPECT_EQ(bought(plan), purchase);
    EXPECT_EQ(placesOf(plan.standing), places);
    EXPECT_EQ(plan.standing.nodesReady, ready);
    EXPECT_EQ(plan.standing.ready(), pods <= 3);
  }
}

TEST(GangPlan, AHeadAndItsWorkersSpanGroupsUnlessOneMachineLessWillDo) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=16", 5);
  fleet.addGroup("gpu", "cpu=16,gpu=4", 5);
  const auto withWorkers = [&](const char* requests) {
    return fleet.plan(gang({{podView("cpu=8"), 1}, {podView(requests), 3}}));
  };
  EXPECT_EQ(bought(withWorkers("cpu=12,gpu=4")), "cpu=1,gpu=3");
  const Plan shared = withWorkers("cpu=8,gpu=4");
  EXPECT_EQ(placesOf(shared.standing), "(gpu):1+1 (gpu):0+1 (gpu):0+1");
  EXPECT_THAT(shared.caveats, IsEmpty());
}

TEST(GangPlan, ExpandersChooseAmongGroups) {
  struct Row {
    std::vector<Expander> expanders;
    int pods;
    const char* purchase;
  };
  const Row rows[] = {
      {{Expander::LeastWaste}, 2, "small=1"},
      {{Expander::LeastWaste}, 10, "large=1,small=1"},
      {{Expander::LeastWaste, Expander::Priority}, 16, "large=2"},
      {{Expander::Priority}, 8, "medium=2"},
      {{Expander::Priority, Expander::LeastWaste}, 14, "medium=3,small=1"},
  };
  for (const Row& row : rows) {
    Fleet fleet;
    fleet.policy.expanders = row.expanders;
    fleet.addGroup("large", "cpu=8", 9);
    fleet.addGroup("medium", "cpu=4", 3).priority = 10;
    fleet.addGroup("small", "cpu=2", 9);
    EXPECT_EQ(bought(fleet.plan(gang("cpu=1", row.pods))), row.purchase);
  }
}

TEST(GangPlan, TheRandomExpanderGoesByItsSeed) {
  Fleet fleet;
  fleet.policy.expanders = {Expander::Random};
  fleet.addGroup("large", "cpu=8", 9);
  fleet.addGroup("small", "cpu=2", 9);
  std::set<std::string> choices;
  for (; fleet.policy.seed < 16; ++fleet.policy.seed)
    choices.insert(bought(fleet.plan(gang("cpu=1", 1))));
  EXPECT_THAT(choices, ElementsAre("large=1", "small=1"));
}

TEST(GangPlan, SimilarGroupsGrowEvenlyWhenToldTo) {
  Fleet fleet;
  fleet.addGroup("a", "cpu=1", 9, "topology.kubernetes.io/zone=a,pool=1");
  fleet.addGroup("b", "cpu=1", 9, "topology.kubernetes.io/zone=b,pool=2");
  fleet.policy.balanceSimilarGroups = true;
  EXPECT_EQ(bought(fleet.plan(gang("cpu=1", 6))), "a=6");
  fleet.policy.balancingIgnoredLabels = {"pool"};
  EXPECT_EQ(bought(fleet.plan(gang("cpu=1", 6))), "a=3,b=3");
}

TEST(GangPlan, AGangPastALimitBuysNothingAndNamesIt) {
  struct Row {
    void (*limit)(Fleet&);
    Cause cause;
    const char* message;
    bool waitingCouldHelp = false;
  };
  const Row rows[] = {
      {[](Fleet& f) { f.group("gpu").maxSize = 9; }, Cause::Limit,
       "pod set 0 lacks room for 1 of its 10 pods: node group gpu would pass its maximum of 9 "
       "nodes"},
      {[](Fleet& f) { f.policy.limits.maxNodesTotal = 10; }, Cause::Limit,
       "limit of 10 nodes (maxNodesTotal)"},
      {[](Fleet& f) { f.policy.limits.cores.max = 40; }, Cause::Limit, "limit of 40 cores"},
      {[](Fleet& f) { f.policy.limits.memoryGiB.max = 640; }, Cause::Limit, "640 GiB of memory"},
      {[](Fleet& f) { f.policy.limits.gpus = {{"a100", {0, 9}}}; }, Cause::Limit,
       "limit of 9 GPUs of type a100"},
      {[](Fleet& f) { f.group("gpu").backedOff = true; }, Cause::BackedOff,
       "node group gpu is backed off", true},
      {[](Fleet& f) { f.group("gpu").templateNode = nullptr; }, Cause::NoRoom,
       "too little nvidia.com/gpu on 9 nodes; a new node would not help: unknown capacity in node "
       "group gpu"},
      {[](Fleet& f) {
         f.group("gpu").maxSize = 10;
         f.run("gpu-1", podView("gpu=1"));
       },
       Cause::Limit, "maximum of 10 nodes", true},
      {[](Fleet& f) {
         f.policy.limits.maxNodesTotal = 11;
         f.addGroup("cpu", "cpu=4", 2);
         f.grow("cpu", 2);
       },
       Cause::Limit, "limit of 11 nodes", true},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(row.message);
    Fleet fleet;
    fleet.addNode("control-plane", "cpu=4");
    fleet.addGroup("gpu", "cpu=4,gpu=1", 20, "cluster-api/accelerator=a100");
    fleet.grow("gpu", 8);
    ASSERT_EQ(bought(fleet.plan(gang("gpu=1", 10))), "gpu=2");
    row.limit(fleet);
    Board board(fleet);
    const Plan plan = board.book(gang("gpu=1", 10));
    ASSERT_TRUE(plan.refusal);
    EXPECT_THAT(plan.purchase, IsEmpty());
    EXPECT_EQ(plan.refusal->cause, row.cause);
    EXPECT_THAT(plan.refusal->message, HasSubstr(row.message));
    EXPECT_EQ(plan.refusal->waitingCouldHelp, row.waitingCouldHelp);
    EXPECT_EQ(bought(board.book(gang("gpu=1", 7, "next"))), "");
  }
}

TEST(GangPlan, WhatCannotBeEvaluatedIsRefusedThoughThereIsRoom) {
  Fleet fleet;
  fleet.addNode("n1", "cpu=8");
  const std::pair<const char*, bool> rows[] = {
      {"schedulerName: volcano", false},
      {"volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", true}};
  for (const auto& [spec, waitingCouldHelp] : rows) {
    const Plan plan = fleet.plan(gang({{podView("cpu=1"), 1}, {podView("cpu=1", "", spec), 1}}));
    ASSERT_TRUE(plan.refusal);
    EXPECT_EQ(plan.refusal->cause, Cause::Unknown);
    EXPECT_THAT(plan.refusal->message,
                HasSubstr("cannot tell where pod set 1 would fit: its pod uses"));
    EXPECT_EQ(plan.refusal->waitingCouldHelp, waitingCouldHelp);
  }
}

TEST(GangPlan, ACheckOfCapacityBuysNothingAndSaysWhatIsInTheWay) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=2", 9);
  fleet.grow("cpu", 3);
  fleet.edit("cpu-1").unschedulable = true;
  EXPECT_EQ(
      bought(Board(fleet).book(gang("cpu=1", 5), false)),
      "pod set 0 lacks room for 1 of its 5 pods: too little cpu on 2 nodes, cordoned on 1 node");
}

TEST(GangPlan, AHugeGangIsRefusedWithoutCountingItsPods) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=2", std::numeric_limits<int>::max());
  EXPECT_THAT(bought(fleet.plan(gang("cpu=1", std::numeric_limits<int>::max()))),
              HasSubstr("limit of 5000 new nodes at once"));
  EXPECT_TRUE(fleet.plan(gang("cpu=1", -1)).standing.consumed());
  EXPECT_TRUE(fleet.plan({}).standing.consumed());
}

TEST(GangPlan, DaemonSetsTakeRoomOnNewNodesAndOnThoseThatStillLackTheirPod) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=4", 9);
  fleet.grow("cpu", 2);
  fleet.addDaemonSet("cpu=1");
  fleet.addDaemonSet("cpu=2", "nodeSelector: {role: storage}");
  api::ClusterPod& daemon = fleet.run("cpu-1", podView("cpu=1"));
  daemon.owner = api::ClusterPod::Owner::DaemonSet;
  daemon.metadata.ownerReferences = {{.uid = {"d0"}, .controller = true}};
  EXPECT_EQ(placesOf(fleet.plan(gang("cpu=1", 10)).standing), "cpu-1:3 cpu-2:3 (cpu):3 (cpu):1");
}

TEST(GangPlan, NewMachinesMeetThePodsConstraints) {
  struct Row {
    std::string spec;
    int pods;
    const char* purchase;
  };
  const Row rows[] = {
      {"", 10, "a=1"},
      {"nodeSelector: {zone: b}", 9, "b=2"},
      {"nodeSelector: {kubernetes.io/hostname: a1}", 9, "no match for the node selector"},
      {"containers: [{ports: [{hostPort: 80}]}]", 4, "b=2"},
      {podTerm("podAntiAffinity", "a", api::kHostnameLabel), 4, "b=2"},
      {podTerm("podAntiAffinity", "a", "zone"), 3, "c=1"},
      {podTerm("podAntiAffinity", "a", "zone"), 4,
       "would not help: pod anti-affinity in node group"},
      {podTerm("podAffinity", "a", "zone"), 3, ""},
      {podTerm("podAffinity", "a", "zone"), 7, "b=1"},
      {podTerm("podAffinity", "a", api::kHostnameLabel), 7, "a=1"},
      {podTerm("podAffinity", "db", "zone"), 1, "pod affinity"},
      {spreadOver("zone"), 5, ""},
      {spreadOver("zone"), 8, "a=1,b=1"},
      {spreadOver("zone", 1, "minDomains: 3"), 3, "c=1"},
  };
  for (const Row& row : rows) {
    Fleet fleet;
    fleet.addNode("a1", "cpu=2", "zone=a");
    fleet.addNode("b1", "cpu=3", "zone=b");
    fleet.addGroup("a", "cpu=8", 9, "zone=a");
    fleet.addGroup("b", "cpu=4", 9, "zone=b");
    fleet.addGroup("c", "cpu=4,memory=128Gi", 9, "zone=c");
    const Plan plan = fleet.plan(gang({{podView("cpu=1", "app=a", row.spec), row.pods}}));
    if (plan.refusal && *row.purchase != 0) {
      EXPECT_THAT(bought(plan), HasSubstr(row.purchase)) << row.spec;
    } else {
      EXPECT_EQ(bought(plan), row.purchase) << row.spec << row.pods;
    }
  }
}

TEST(GangPlan, AHeadGoesWhereItsWorkersCanFollow) {
  Fleet fleet;
  fleet.addNode("a1", "cpu=2", "zone=a");
  fleet.addNode("b1", "cpu=8,gpu=4", "zone=b");
  const Plan plan =
      fleet.plan(gang({{podView("gpu=1", "", podTerm("podAffinity", "head", "zone")), 4},
                       {podView("cpu=1", "app=head"), 1}}));
  EXPECT_EQ(placesOf(plan.standing), "b1:4+1");
  EXPECT_TRUE(fleet.standing(plan.standing.booking).ready());
}

TEST(GangPlan, PodSetsKeepApartWhereThatIsFreeAndSaySoWhereItIsNot) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=8", 9);
  const Booking mixed = gang({{podView("cpu=2"), 5}, {podView("cpu=1"), 6}});
  const Plan tight = fleet.plan(mixed);
  EXPECT_EQ(placesOf(tight.standing), "(cpu):4+0 (cpu):1+6");
  EXPECT_THAT(tight.caveats, ElementsAre(HasSubstr("Pod sets share nodes")));
  fleet.grow("cpu", 3);
  const Plan roomy = fleet.plan(mixed);
  EXPECT_EQ(placesOf(roomy.standing), "cpu-1:4+0 cpu-2:1+0 cpu-3:0+6");
  EXPECT_THAT(roomy.caveats, IsEmpty());
}

TEST(GangPlan, APodSetIsNotSteeredWhereThatWouldBreakItsSpread) {
  Fleet fleet;
  fleet.addNode("a1", "cpu=3", "zone=a");
  fleet.addNode("a2", "cpu=1", "zone=a");
  fleet.addNode("b1", "cpu=4", "zone=b");
  for (int i = 0; i < 3; ++i) fleet.run("a1", podView("cpu=1", "app=a"));
  const Plan plan = fleet.plan(gang({{podView("cpu=1", "app=a", spreadOver("zone")), 5}}));
  EXPECT_EQ(placesOf(plan.standing), "a2:1 b1:4");
  EXPECT_THAT(plan.standing.booking.podSets.at(0).selector, IsEmpty());
  EXPECT_THAT(plan.caveats, ElementsAre(HasSubstr("not steered")));
  EXPECT_TRUE(fleet.standing(plan.standing.booking).ready());
}

TEST(GangPlan, ABackedOffOrBrokenGroupLeavesTheOthersToGrow) {
  Fleet fleet;
  fleet.policy.expanders = {Expander::Priority};
  fleet.addGroup("broken", "cpu=8", 9).templateNode = nullptr;
  fleet.addGroup("contradictory", "cpu=8", -1).minSize = 5;
  fleet.addGroup("preferred", "cpu=8", 9).priority = 1;
  fleet.addGroup("spare", "cpu=4", 9);
  EXPECT_EQ(bought(fleet.plan(gang("cpu=4", 2))), "preferred=1");
  fleet.group("preferred").backedOff = true;
  EXPECT_EQ(bought(fleet.plan(gang("cpu=4", 2))), "spare=2");
}

TEST(PodsPlan, PlainPodsGetWhatCanBeHad) {
  Fleet fleet;
  fleet.addGroup("cpu", "cpu=4", 3);
  fleet.order({{"cpu", 1}});
  for (int i = 0; i < 4; ++i) fleet.run("", podView("cpu=3"));
  for (int i = 0; i < 2; ++i) fleet.run("", podView("cpu=1"));
  fleet.run("", podView("cpu=3")).priority = 5;
  fleet.run("", podView("cpu=1", "", "resourceClaims: [{name: c}]"));
  const PodsPlan plan = Board(fleet).planPods(fleet.pods);
  EXPECT_EQ(plan.purchase, (Purchase{{"cpu", 2}}));
  EXPECT_EQ(plan.helped.size(), 3);
  ASSERT_EQ(plan.unhelped.size(), 2);
  EXPECT_THAT(plan.unhelped[0].pods, ElementsAre(Key{"team", "p2"}, Key{"team", "p3"}));
  EXPECT_EQ(plan.unhelped[0].refusal.message, "node group cpu would pass its maximum of 3 nodes");
  EXPECT_EQ(plan.unhelped[1].refusal.cause, Cause::Unknown);
  fleet.order(plan.purchase);
  fleet.group("cpu").maxSize = 4;
  EXPECT_EQ(Board(fleet).planPods(fleet.pods).purchase, (Purchase{{"cpu", 1}}));
}

TEST(PodsPlan, OnlyPodsThatWaitForANodeCauseAPurchase) {
  using Change = void (*)(api::ClusterPod&);
  const std::pair<Change, int> rows[] = {
      {[](api::ClusterPod& pod) { pod.priority = -10; }, 1},
      {[](api::ClusterPod& pod) { pod.priority = -11; }, 0},
      {[](api::ClusterPod& pod) { pod.unschedulable = false; }, 0},
      {[](api::ClusterPod& pod) { pod.request = "gang"; }, 0},
      {[](api::ClusterPod& pod) { pod.nominatedNodeName = "n1"; }, 0},
      {[](api::ClusterPod& pod) { pod.owner = api::ClusterPod::Owner::DaemonSet; }, 0},
      {[](api::ClusterPod& pod) { pod.metadata.deletionTimestamp = Time(); }, 0},
  };
  for (const auto& row : rows) {
    Fleet fleet;
    fleet.addGroup("cpu", "cpu=4", 3);
    row.first(fleet.run("", podView("cpu=1")));
    EXPECT_EQ(machinesIn(Board(fleet).planPods(fleet.pods).purchase), row.second) << &row - rows;
  }
}

}  // namespace
}  // namespace muster::capacity
