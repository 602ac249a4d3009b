#include <fmt/format.h>

#include "tests/capacity/autoscale/expect.h"

namespace muster::test::scaling {
namespace {

ScalingBed waitingForTwo(int most = 10) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, most));
  bed.add(requestObject("train", 3));
  bed.run();
  return bed;
}

void failNewMachines(ScalingBed& bed, const std::string& group, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (const std::string& name : bed.names("Machine")) {
      if (name.starts_with(group) && bed.get("Node", name).is_null()) bed.fail(name);
    }
    bed.run(1s);
  }
}

TEST(Purchases, AreNeitherRepeatedNorForgottenWhereverMemoryIsLost) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, 10));
  const auto runWithoutMemory = [&bed] {
    for (int i = 0; i < 5; ++i) {
      bed.memory = {.podsReadAt = bed.memory.podsReadAt};
      bed.step();
    }
  };
  bed.add(requestObject("train", 3));
  runWithoutMemory();
  bed.remove(kRequest, "train");
  runWithoutMemory();
  EXPECT_EQ(bed.machinesMade, 3);
  EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1"));
}

TEST(Purchases, GoBackWhenTheirRequestVanishesEvenWithScaleDownOff) {
  ScalingBed bed = waitingForTwo();
  bed.settings.policy.scaleDown.enabled = false;
  bed.boot("gpu-2");
  bed.remove(kRequest, "train");
  bed.run(2s);
  EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1"));
  EXPECT_THAT(bed.events, Contains(HasSubstr("gpu-2, which was bought and never used")));
}

TEST(Purchases, ThatRanPodsGoBackOnceUnneededAndNoOtherMachineDoes) {
  ScalingBed bed = waitingForTwo();
  bed.bootAll();
  bed.run();
  for (int i = 1; i <= 3; ++i) bed.addConsumer("train", i, fmt::format("gpu-{}", i));
  bed.run(1h);
  for (const std::string& pod : bed.names("Pod")) bed.remove("Pod", pod);
  bed.remove(kRequest, "train");
  bed.run(10min - 1s);
  EXPECT_EQ(bed.replicas("gpu"), 3);
  bed.run(1h);
  EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1"));
}

TEST(Purchases, ThatASecondWriterUndoesAreMadeAgainButNotForEver) {
  ScalingBed bed = waitingForTwo();
  for (const int expected : {3, 3, 1}) {
    bed.patch("MachineSet", "gpu", json(R"({"spec": {"replicas": 1}})"));
    for (const std::string& name : bed.names("Machine")) {
      if (name != "gpu-1") bed.remove("Machine", name);
    }
    bed.run(1s);
    EXPECT_EQ(bed.replicas("gpu"), expected);
  }
  EXPECT_THAT(bed.events, Contains(HasSubstr("someone else changed replicas from 3 to 1")));
  EXPECT_THAT(bed.events, Contains(StartsWith("MachineSet gpu BackedOff")));
}

TEST(Purchases, OfASecondWriterAreNeverReturned) {
  ScalingBed bed = waitingForTwo();
  bed.patch("MachineSet", "gpu", json(R"({"spec": {"replicas": 6}})"));
  bed.run(1s);
  bed.remove(kRequest, "train");
  bed.run(1h);
  EXPECT_EQ(bed.replicas("gpu"), 4);
}

TEST(Machines, ThatFailOrAreLateAreReplacedEvenAtTheMaximum) {
  for (const std::string fault : {"fails", "hangs", "has no GPU"}) {
    SCOPED_TRACE(fault);
    ScalingBed bed = waitingForTwo(3);
    bed.boot("gpu-3");
    if (fault == "fails") bed.fail("gpu-2");
    if (fault == "has no GPU") bed.boot("gpu-2", false);
    bed.run(fault == "fails" ? 0s : 15min + 3s);
    EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1", "gpu-3", "gpu-4"));
    EXPECT_THAT(bed.events, Contains(StartsWith("MachineSet gpu MachineFailed: machine gpu-2")));
    bed.bootAll();
    bed.run();
    EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  }
}

TEST(Machines, ComeFromAnotherGroupOnceThePreferredOneIsOutOfStock) {
  ScalingBed bed;
  bed.settings.policy.expanders = {api::Expander::Priority};
  Json priorities = objectOf(api::kConfigMaps, "kube-system", api::GroupPriorities::kName);
  ensure(priorities, "data", "priorities") = "10: [reserved]\n50: ['/spot$']\n";
  bed.add(priorities);
  for (const char* name : {"reserved", "spot"}) bed.add(groupObject(name, 0, 0, 10));
  bed.add(requestObject("train", 3));
  bed.run();
  bed.boot("spot-1");
  failNewMachines(bed, "spot", 1);
  EXPECT_THAT(bed.names("Machine"), ElementsAre("reserved-1", "reserved-2", "spot-1"));
}

TEST(Machines, ThatKeepFailingBackTheGroupOffAndTheRestGoBack) {
  ScalingBed bed = waitingForTwo();
  bed.boot("gpu-2");
  failNewMachines(bed, "gpu", 5);
  EXPECT_EQ(bed.machinesMade, 5);
  bed.run(2min + 5s);
  EXPECT_THAT(bed.condition("train", "Failed"), StartsWith("True CapacityIsNotFound"));
  EXPECT_THAT(bed.names("Machine"), ElementsAre("gpu-1"));
  bed.run(3min);
  bed.add(requestObject("again", 2));
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 2);
}

TEST(Machines, ThatFailNowAndThenNeverBackTheGroupOff) {
  ScalingBed bed;
  bed.add(groupObject("gpu", 0, 0, 10));
  for (const char* name : {"a", "b", "c", "d"}) {
    bed.add(requestObject(name, 1));
    bed.run(1s);
    failNewMachines(bed, "gpu", 1);
    bed.bootAll();
    bed.run(1s);
    EXPECT_THAT(bed.condition(name), StartsWith("True")) << name;
  }
}

TEST(Machines, ThatNeverAppearAreCancelledAndTheRequestEnds) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, 10));
  bed.controllerRuns = false;
  bed.add(requestObject("train", 3));
  bed.run(35min);
  EXPECT_THAT(bed.condition("train", "Failed"), StartsWith("True Expired"));
  bed.run(15min);
  EXPECT_EQ(bed.replicas("gpu"), 1);
}

TEST(Machines, OfOthersAreLeftAloneBesideAnotherAutoscaler) {
  for (const AutoscalerMode mode : {AutoscalerMode::Beside, AutoscalerMode::Full}) {
    ScalingBed bed(mode);
    bed.add(groupObject("gpu", 1, 0, 10));
    bed.run();
    bed.fail("gpu-1");
    bed.run();
    EXPECT_EQ(bed.replicas("gpu"), mode == AutoscalerMode::Full ? 0 : 1);
  }
}

TEST(PlainPods, GetNodesOnlyInFullAndOnlyOnce) {
  for (const AutoscalerMode mode : {AutoscalerMode::Beside, AutoscalerMode::Full}) {
    ScalingBed bed(mode);
    bed.settings.policy.scaleUp.newPodScaleUpDelay = 30s;
    bed.add(groupObject("gpu", 0, 0, 2));
    for (const char* name : {"a", "b", "c"}) bed.addPod(podObject(name));
    bed.run(29s);
    EXPECT_EQ(bed.machinesMade, 0);
    bed.run(5min);
    EXPECT_EQ(bed.machinesMade, mode == AutoscalerMode::Full ? 2 : 0);
    EXPECT_EQ(testing::Value(bed.events, Contains(HasSubstr("NotTriggerScaleUp"))),
              mode == AutoscalerMode::Full);
  }
}

TEST(Groups, AreRaisedToTheirMinimumOnlyOnDemandAndWithinLimits) {
  ScalingBed bed(AutoscalerMode::Full);
  bed.settings.policy.resourceLimits.cores = api::Range{0, 30};
  bed.add(groupObject("gpu", 0, 5, 10));
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 0);
  bed.settings.policy.enforceNodeGroupMinSize = api::Switch::Enabled;
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 3);
}

TEST(Groups, KeepTheirGpusAfterANodeThatShowedNone) {
  ScalingBed bed(AutoscalerMode::Full);
  bed.add(groupObject("gpu", 1, 0, 10));
  bed.run();
  bed.boot("gpu-1", false);
  bed.run(1h);
  ASSERT_EQ(bed.replicas("gpu"), 0);
  bed.add(requestObject("train", 2));
  bed.run();
  EXPECT_EQ(bed.replicas("gpu"), 2);
}

Json machineAutoscaler(const char* name, const char* target, int least, int most) {
  Json object = objectOf(api::kMachineAutoscalers, kMachineNamespace, name);
  ensure(object, "spec") = {{"minReplicas", least},
                            {"maxReplicas", most},
                            {"scaleTargetRef", {{"kind", "MachineSet"}, {"name", target}}}};
  return object;
}

TEST(Faults, ShowOnTheObjectAtFaultWhileOtherGroupsScale) {
  const auto broken = [](const char* annotation, Json value) {
    Json group = groupObject("bad", 0, 0, 10);
    ensure(group, "metadata", "annotations", annotation) = std::move(value);
    return group;
  };
  Json limits = objectOf(api::kClusterAutoscalers, "", "default");
  ensure(limits, "spec") = json(R"({"resourceLimits": {"cores": {"min": 900, "max": 800}}})");
  const struct {
    std::vector<Json> objects;
    const char* event;
  } rows[] = {
      {{groupObject("bad", 0, 5, 3)}, "MachineSet bad NotScaled: it is not scaled: its minimum"},
      {{broken("machine.openshift.io/cluster-api-autoscaler-node-group-max-size", "ten")},
       "MachineSet bad NotScaled: it is not scaled: the annotation"},
      {{broken("capacity.cluster-autoscaler.kubernetes.io/cpu", nullptr)},
       "MachineSet bad NoCapacity"},
      {{machineAutoscaler("lost", "nowhere", 0, 5)}, "MachineAutoscaler lost TargetNotFound"},
      {{groupObject("bad", 0, 0, 10), machineAutoscaler("upside", "bad", 5, 3)},
       "MachineAutoscaler upside InvalidLimits"},
      {{machineAutoscaler("second", "gpu", 0, 1)}, "MachineAutoscaler second TargetTaken"},
      {{limits}, "ClusterAutoscaler default InvalidField: spec.resourceLimits.cores: min (900)"},
  };
  for (const auto& row : rows) {
    ScalingBed bed;
    bed.add(machineAutoscaler("z-first", "gpu", 0, 2));
    bed.addGroup(groupObject("gpu", 0, 0, 0));
    for (const Json& object : row.objects) bed.add(object);
    bed.add(requestObject("train", 2));
    bed.run();
    EXPECT_THAT(bed.events, Contains(StartsWith(row.event)));
    EXPECT_EQ(bed.replicas("gpu"), 2) << row.event;
  }
}

TEST(Faults, IncludeGroupsThatMayBelongToAnotherCluster) {
  ScalingBed bed(AutoscalerMode::Full);
  for (const char* name : {"ours", "theirs"}) {
    Json group =
        groupObject(name, 0, 0, 1, api::machineResources(api::kClusterApi, "MachineSet")[0]);
    ensure(group, "spec", "clusterName") = name;
    bed.add(group);
  }
  for (const char* name : {"a", "b"}) bed.addPod(podObject(name));
  bed.run();
  EXPECT_THAT(bed.events, Contains(HasSubstr("groups of several clusters")));
  EXPECT_EQ(bed.machinesMade, 0);
  bed.settings.clusterApi.clusterName = "ours";
  bed.run();
  EXPECT_THAT(bed.names("Machine"), ElementsAre("ours-1"));
}

}  // namespace
}  // namespace muster::test::scaling
