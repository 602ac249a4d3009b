#include "tests/capacity/autoscale/expect.h"

namespace muster::test::scaling {
namespace {

// Of two nodes, gpu-1 is busy and gpu-2 runs a small pod that could move. Its drain has just begun.
ScalingBed draining() {
  ScalingBed bed(AutoscalerMode::Full);
  bed.addGroup(groupObject("gpu", 2, 0, 10));
  bed.patch("Node", "gpu-2",
            json(R"({"spec": {"taints": [{"key": "a", "effect": "PreferNoSchedule"}]}})"));
  bed.addPod(podObject("busy"), "gpu-1");
  bed.addPod(podObject("small", "cpu"), "gpu-2");
  bed.evictionsWork = false;
  bed.run(10min);
  return bed;
}

TEST(ScaleDown, TaintsCordonsDrainsMarksAndOnlyThenShrinks) {
  ScalingBed bed = draining();
  const api::Node node = api::readNode(bed.get("Node", "gpu-2"));
  EXPECT_TRUE(node.unschedulable);
  EXPECT_THAT(node.taints,
              Contains(testing::Field(&api::Taint::key, "ToBeDeletedByClusterAutoscaler")));
  bed.run(1min);
  EXPECT_THAT(bed.writes, ElementsAre("Node gpu-2"));
  bed.memory = {};
  bed.evictionsWork = true;
  bed.run();
  EXPECT_THAT(bed.writes,
              ElementsAre("Node gpu-2", "Machine gpu-2", "MachineSet gpu", "MachineSet gpu"));
  EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1"));
}

TEST(ScaleDown, IsUndoneExactlyWhenItNoLongerMakesSense) {
  const struct {
    const char* cause;
    std::function<void(ScalingBed&)> happen;
  } rows[] = {
      {"could not be evicted within 2m", [](ScalingBed& bed) { bed.run(2min); }},
      {"pod team/new has arrived",
       [](ScalingBed& bed) { bed.addPod(podObject("new", "cpu"), "gpu-2"); }},
      {"is not safe to evict",
       [](ScalingBed& bed) {
         bed.patch("Pod", "small",
                   annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"));
       }},
      {"has been disabled",
       [](ScalingBed& bed) {
         bed.patch("Node", "gpu-2", annotated(capacity::autoscale::kShieldAnnotation, "true"));
       }},
      {"at its minimum size",
       [](ScalingBed& bed) {
         bed.patch(
             "MachineSet", "gpu",
             annotated("machine.openshift.io/cluster-api-autoscaler-node-group-min-size", "2"));
       }},
      {"pod team/small runs on it",
       [](ScalingBed& bed) { bed.settings.mode = AutoscalerMode::Beside; }},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.cause);
    ScalingBed bed = draining();
    bed.memory = {};
    row.happen(bed);
    bed.run(1min);
    const api::Node node = api::readNode(bed.get("Node", "gpu-2"));
    EXPECT_FALSE(node.unschedulable);
    EXPECT_THAT(node.taints, ElementsAre(api::Taint{"a", "", "PreferNoSchedule"}));
    EXPECT_FALSE(capacity::autoscale::readRemoval(node));
    EXPECT_THAT(bed.events,
                Contains(AllOf(StartsWith("Node gpu-2 ScaleDownFailed"), HasSubstr(row.cause))));
  }
}

TEST(ScaleDown, SparesBookedNodesAndWaitsAfterAPurchase) {
  ScalingBed bed(AutoscalerMode::Full);
  bed.settings.bookingTime = 1h;
  bed.settings.policy.scaleDown.unneededTime = 1min;
  bed.addGroup(groupObject("gpu", 3, 0, 3));
  bed.add(requestObject("train", 2));
  bed.run(30min);
  EXPECT_EQ(bed.names("Node"), bed.steered());
  EXPECT_THAT(bed.names("Node"), SizeIs(2));
  bed.addPod(podObject("plain"));
  bed.run();
  bed.bootAll();
  bed.remove("Pod", "plain");
  bed.run(10min - 1s);
  EXPECT_EQ(bed.replicas("gpu"), 3);
  bed.run(5s);
  EXPECT_EQ(bed.replicas("gpu"), 2);
}

TEST(ScaleDown, RestsOnFreshCachesOnly) {
  ScalingBed bed(AutoscalerMode::Full);
  bed.addGroup(groupObject("gpu", 2, 1, 10));
  bed.fresh = false;
  bed.run(1h);
  EXPECT_THAT(bed.writes, IsEmpty());
  bed.fresh = true;
  bed.run(11min);
  EXPECT_EQ(bed.replicas("gpu"), 1);
}

TEST(ScaleDown, RemovesItsMachineEvenIfARaiseCancelsTheCut) {
  ScalingBed bed = draining();
  bed.evictionsWork = true;
  bed.controllerRuns = false;
  bed.run(5s);
  ASSERT_EQ(bed.replicas("gpu"), 1);
  bed.patch("MachineSet", "gpu", json(R"({"spec": {"replicas": 2}})"));
  bed.controllerRuns = true;
  bed.run();
  EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1", "gpu-3"));
}

// Both nodes are closed, and the pod "stopping" holds up gpu-1.
ScalingBed oneEmptyBeforeTheOther() {
  ScalingBed bed(AutoscalerMode::Full);
  bed.addGroup(groupObject("gpu", 2, 0, 10));
  bed.run(10min + 1s);
  bed.addPod(podObject("stopping", "cpu"), "gpu-1");
  Json stopping;
  ensure(stopping, "metadata", "deletionTimestamp") = formatTime(bed.now() + 1min);
  bed.patch("Pod", "stopping", stopping);
  return bed;
}

void markUnneeded(ScalingBed& bed, const char* machine) {
  bed.patch("Machine", machine,
            annotated("machine.openshift.io/delete-machine", "muster.dev/unneeded"));
}

TEST(ScaleDown, MarksNoMachineThatACutOnItsWayCouldTake) {
  ScalingBed bed = oneEmptyBeforeTheOther();
  bed.slowKind = "MachineSet";
  bed.run(30s);
  bed.remove("Pod", "stopping");
  bed.run();
  EXPECT_THAT(bed.writes, AllOf(Contains("Machine gpu-2"), Not(Contains("Machine gpu-1"))));
  bed.slowKind.clear();
  bed.run();
  EXPECT_THAT(bed.names("Machine"), IsEmpty());
  EXPECT_EQ(bed.machinesMade, 2);
}

TEST(ScaleDown, CutsAgainOnlyOnceTheLastCutHasTakenItsMachine) {
  ScalingBed bed = oneEmptyBeforeTheOther();
  bed.controllerRuns = false;
  bed.run(30s);
  bed.remove("Pod", "stopping");
  markUnneeded(bed, "gpu-1");
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 1);
  bed.remove("Machine", "gpu-2");
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 0);
}

TEST(ScaleDown, CutsOnlyOnceItCanCutForEveryMarkedMachine) {
  ScalingBed bed = oneEmptyBeforeTheOther();
  markUnneeded(bed, "gpu-1");
  bed.run(30s);
  EXPECT_EQ(bed.replicas("gpu"), 2);
  bed.remove("Pod", "stopping");
  bed.run();
  EXPECT_THAT(bed.names("Machine"), IsEmpty());
  EXPECT_EQ(bed.machinesMade, 2);
}

TEST(ScaleDown, KeepsANodeClosedThatOutlastsItsMachine) {
  ScalingBed bed = draining();
  bed.remove("Machine", "gpu-2");
  bed.run(1min);
  EXPECT_TRUE(api::readNode(bed.get("Node", "gpu-2")).unschedulable);
}

TEST(ScaleDown, WaitsForTheEndOfARollout) {
  ScalingBed bed(AutoscalerMode::Full);
  bed.add(groupObject("gpu", 2, 0, 10,
                      api::machineResources(api::kClusterApi, "MachineDeployment")[0]));
  for (const char* name : {"old", "new"}) {
    Json set =
        groupObject(name, 1, 0, 10, api::machineResources(api::kClusterApi, "MachineSet")[0]);
    setController(set, bed.get("MachineDeployment", "gpu"));
    bed.addGroup(set);
  }
  bed.run(1h);
  EXPECT_THAT(bed.writes, IsEmpty());
  bed.patch("MachineSet", "old", json(R"({"spec": {"replicas": 0}})"));
  bed.patch("MachineSet", "new", json(R"({"spec": {"replicas": 2}})"));
  bed.step();
  bed.bootAll();
  bed.run(11min);
  EXPECT_EQ(bed.replicas("gpu", "MachineDeployment"), 0);
}

}  // namespace
}  // namespace muster::test::scaling
