#include "capacity/scale_down.h"

#include <fmt/format.h>

#include "tests/capacity/fleet.h"

namespace muster::capacity {
namespace {

// The node cpu-1, of eight cores, and a node outside every group with room for four.
Fleet shrinkable() {
  Fleet fleet;
  fleet.now += std::chrono::hours(2);
  fleet.addGroup("cpu", "cpu=8", 9);
  fleet.grow("cpu", 1);
  fleet.addNode("fixed", "cpu=4");
  return fleet;
}

void addBudget(Fleet& fleet, int allowed, const char* ns = "team") {
  fleet.budgets.push_back(
      std::make_shared<api::PodDisruptionBudget>(api::readPodDisruptionBudget(test::flow(
          fmt::format("metadata: {{namespace: {}, name: pdb}}, status: {{disruptionsAllowed: "
                      "{}}}, spec: {{selector: {{matchLabels: {{app: a}}}}}}",
                      ns, allowed)))));
}

std::vector<Blocker> blockersOn(const Board& board, const ScaleDownRules& rules = {}) {
  std::vector<Blocker> blockers;
  for (const Verdict& verdict : judgeNodes(board, rules)) {
    EXPECT_EQ(verdict.reason.empty(), verdict.unneeded());
    blockers.push_back(verdict.blocker);
  }
  return blockers;
}

TEST(ScaleDown, APodKeepsItsNodeByTheRulesOfClusterAutoscaler) {
  const auto annotated = [](const char* key, const char* value, const char* more = "") {
    return fmt::format(
        "metadata: {{annotations: {{cluster-autoscaler.kubernetes.io/{}: '{}'}}, {}}}", key, value,
        more);
  };
  const std::string young =
      "metadata: {namespace: kube-system, creationTimestamp: '1970-01-01T01:30:00Z'";
  const std::string guarded = "labels: {app: a}";
  const std::string scratch = "spec: {volumes: [{name: v, emptyDir: {}}]}";
  const std::pair<std::string, Blocker> rows[] = {
      {"", Blocker::None},
      {annotated("safe-to-evict", "false"), Blocker::NotSafeToEvict},
      {annotated("safe-to-evict", "on-completion"), Blocker::NotSafeToEvict},
      {annotated("safe-to-evict", "on-completion") + ", status: {phase: Succeeded}", Blocker::None},
      {annotated("safe-to-evict", "false") + ", spec: {priority: -11}", Blocker::None},
      {annotated("safe-to-evict", "true", "ownerReferences: [], labels: {app: a}") + ", " + scratch,
       Blocker::None},
      {"metadata: {ownerReferences: []}", Blocker::NoController},
      {"metadata: {ownerReferences: [{kind: RayCluster, controller: true}]}",
       Blocker::NoController},
      {"metadata: {ownerReferences: [], deletionTimestamp: '1970-01-01T02:00:00Z'}", Blocker::None},
      {"metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}, " + scratch,
       Blocker::None},
      {"metadata: {ownerReferences: [], annotations: {kubernetes.io/config.mirror: m}}",
       Blocker::None},
      {young + "}", Blocker::SystemPod},
      {young + ", " + guarded + "}", Blocker::None},
      {"metadata: {namespace: kube-system}", Blocker::None},
      {scratch, Blocker::LocalStorage},
      {"spec: {volumes: [{name: v, hostPath: {}}]}", Blocker::LocalStorage},
      {"spec: {volumes: [{name: v, emptyDir: {medium: Memory}}]}", Blocker::None},
      {annotated("safe-to-evict-local-volumes", "u,v") + ", " + scratch, Blocker::None},
      {"metadata: {" + guarded + "}", Blocker::DisruptionBudget},
      {"spec: {nodeSelector: {kubernetes.io/hostname: cpu-1}}", Blocker::NoPlaceForPod},
      {"spec: {schedulerName: volcano}", Blocker::NoPlaceForPod},
  };
  const Json plain = test::merged(test::podJson("cpu=1", "", "nodeName: cpu-1"),
                                  "metadata: {namespace: team, name: p, "
                                  "ownerReferences: [{kind: Job, controller: true}]}");
  for (const auto& [more, blocker] : rows) {
    Fleet fleet = shrinkable();
    addBudget(fleet, 0);
    addBudget(fleet, 1, "kube-system");
    fleet.pods = {
        std::make_shared<api::ClusterPod>(api::readClusterPod(test::merged(plain, more)))};
    EXPECT_THAT(blockersOn(Board(fleet)), ElementsAre(blocker)) << more;
  }
}

TEST(ScaleDown, ANodeStaysForItsOwnReasons) {
  using Change = void (*)(Fleet&);
  const std::tuple<Change, Blocker, const char*> rows[] = {
      {[](Fleet& f) { f.run("cpu-1", podView("cpu=3999m")); }, Blocker::None, ""},
      {[](Fleet& f) { f.run("cpu-1", podView("cpu=4")); }, Blocker::Utilized, "50% of it"},
      {[](Fleet& f) { f.run("cpu-1", podView("memory=48Gi")); }, Blocker::Utilized, "75% of it"},
      {[](Fleet& f) { f.group("cpu").utilizationThreshold = 0; }, Blocker::Utilized, "is 0%"},
      {[](Fleet& f) { f.group("cpu").rollingOut = true; }, Blocker::RollingOut,
       "cpu is rolling out"},
      {[](Fleet& f) { f.group("cpu").minSize = 1; }, Blocker::GroupMinimum, "minimum of 1"},
      {[](Fleet& f) { f.policy.limits.cores.min = 4; }, Blocker::None, ""},
      {[](Fleet& f) { f.policy.limits.cores.min = 5; }, Blocker::ClusterMinimum, "5 cores"},
      {[](Fleet& f) { f.policy.limits.memoryGiB.min = 65; }, Blocker::ClusterMinimum, "65 GiB"},
      {[](Fleet& f) { f.policy.limits.gpus = {{"a100", {8}}}; }, Blocker::None, ""},
      {[](Fleet& f) {
         f.edit("cpu-1").metadata.annotations = {
             {"cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"}};
       },
       Blocker::Disabled, "scale-down-disabled"},
      {[](Fleet& f) {
         f.now = {};
         f.edit("cpu-1").ready = false;
       },
       Blocker::Starting, "starting"},
  };
  for (const auto& [change, blocker, reason] : rows) {
    Fleet fleet = shrinkable();
    change(fleet);
    const Verdict verdict = judgeNodes(Board(fleet), {}).at(0);
    EXPECT_EQ(verdict.blocker, blocker) << reason;
    EXPECT_THAT(verdict.reason, HasSubstr(reason));
  }
}

TEST(ScaleDown, AGpuNodeIsJudgedByItsGpusAloneAndKeptForTheirMinimum) {
  Fleet fleet;
  fleet.addGroup("gpu", "cpu=4,gpu=4", 9, "cluster-api/accelerator=a100");
  fleet.grow("gpu", 2);
  fleet.addNode("fixed", "cpu=4");
  fleet.run("gpu-1", podView("cpu=4"));
  fleet.run("gpu-2", podView("gpu=2"));
  EXPECT_THAT(blockersOn(Board(fleet)), ElementsAre(Blocker::None, Blocker::Utilized));
  fleet.policy.limits.gpus = {{"a100", {5}}};
  EXPECT_THAT(blockersOn(Board(fleet)), ElementsAre(Blocker::ClusterMinimum, Blocker::Utilized));
}

TEST(ScaleDown, RulesCanOverlookDaemonSetsAndLocalVolumes) {
  Fleet fleet = shrinkable();
  fleet.run("cpu-1", podView("cpu=4")).owner = api::ClusterPod::Owner::DaemonSet;
  fleet.run("cpu-1", podView("cpu=1")).localVolume = "scratch";
  const Board board(fleet);
  EXPECT_THAT(blockersOn(board), ElementsAre(Blocker::Utilized));
  const Verdict verdict =
      judgeNodes(board, {.ignoreDaemonSetsUtilization = true, .skipNodesWithLocalStorage = false})
          .at(0);
  EXPECT_TRUE(verdict.unneeded());
  EXPECT_EQ(verdict.utilization, 0.25);
  EXPECT_THAT(verdict.evict, ElementsAre(fleet.pods[1]));
}

TEST(ScaleDown, BookedNodesStayAndTheirRoomTakesNoEvictedPod) {
  Fleet fleet = shrinkable();
  fleet.grow("cpu", 1);
  fleet.run("cpu-1", podView("cpu=1"));
  Board board(fleet);
  board.hold({Booking{
      {"team", "gang"}, {{podView("cpu=4"), 3}}, {{"fixed", "", {1}}, {"cpu-2", "cpu", {2}}}}});
  EXPECT_THAT(blockersOn(board), ElementsAre(Blocker::NoPlaceForPod, Blocker::Booked));
}

TEST(ScaleDown, UnneededNodesCanAllGoTogether) {
  const auto twoNodesRunning = [](const char* requests) {
    Fleet fleet = shrinkable();
    fleet.grow("cpu", 1);
    for (const char* node : {"cpu-1", "cpu-2"}) fleet.run(node, podView(requests, "app=a"));
    return fleet;
  };
  const auto second = [](const Fleet& fleet, const ScaleDownRules& rules = {}) {
    const std::vector<Blocker> blockers = blockersOn(Board(fleet), rules);
    EXPECT_EQ(blockers.front(), Blocker::None);
    return blockers.back();
  };
  Fleet fleet = twoNodesRunning("cpu=2");
  EXPECT_EQ(second(fleet), Blocker::None);
  EXPECT_EQ(second(fleet, {.maxDrainsTried = 1}), Blocker::NotTried);
  fleet.group("cpu").minSize = 1;
  EXPECT_EQ(second(fleet), Blocker::GroupMinimum);
  EXPECT_THAT(blockersOn(Board(fleet), {.unneededBefore = {"cpu-2"}}),
              ElementsAre(Blocker::GroupMinimum, Blocker::None));
  addBudget(fleet, 1);
  EXPECT_EQ(second(fleet), Blocker::DisruptionBudget);
  fleet = twoNodesRunning("cpu=3");
  EXPECT_EQ(second(fleet), Blocker::NoPlaceForPod);
  fleet.edit("fixed").unschedulable = true;
  EXPECT_EQ(second(fleet), Blocker::Destination);
}

TEST(ScaleDown, ANodeThatIsLeavingCountsAsGoneAndItsPodsAsMoved) {
  Fleet fleet = shrinkable();
  fleet.grow("cpu", 1);
  fleet.leaving = {"cpu-1"};
  for (const char* node : {"cpu-1", "cpu-2"}) fleet.run(node, podView("cpu=3"));
  EXPECT_THAT(blockersOn(Board(fleet)), ElementsAre(Blocker::NoPlaceForPod));
  fleet.group("cpu").minSize = 1;
  EXPECT_THAT(blockersOn(Board(fleet)), ElementsAre(Blocker::GroupMinimum));
}

TEST(ScaleDown, AnUnreadyNodeMayGoHoweverFullItIs) {
  Fleet fleet = shrinkable();
  fleet.run("cpu-1", podView("cpu=4"));
  fleet.edit("cpu-1").ready = false;
  const Verdict verdict = judgeNodes(Board(fleet), {}).at(0);
  EXPECT_TRUE(verdict.unneeded());
  EXPECT_TRUE(verdict.unready);
}

}  // namespace
}  // namespace muster::capacity
