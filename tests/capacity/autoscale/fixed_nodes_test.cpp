#include <fmt/format.h>

#include "tests/capacity/autoscale/expect.h"

namespace muster::test::scaling {
namespace {

ScalingBed fixedNodes(int count) {
  ScalingBed bed(AutoscalerMode::NodesOnly);
  for (int number = 1; number <= count; ++number) bed.add(nodeObject(fmt::format("n{}", number)));
  return bed;
}

Json followerOf(const char* name, int count, JsonObject parameters = {}) {
  Json request = requestObject(fmt::format("{}-ready", name), count);
  parameters[api::provisioning::kFollowsParameter] = name;
  ensure(request, "spec", "parameters") = std::move(parameters);
  return request;
}

TEST(FixedNodes, AreWaitedForUntilTheyHealAndThenBooked) {
  const std::pair<const char*, const char*> faults[] = {
      {R"({"spec": {"unschedulable": true}})", "cordoned on 1 node"},
      {R"({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}, "spec": {"taints":
           [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}})",
       "not ready or being removed on 1 node"},
      {R"({"status": {"conditions": [{"type": "Ready", "status": "True"},
                                     {"type": "GPUHealthy", "status": "False"}]}})",
       "sick GPUs on 1 node"},
      {R"({"status": {"allocatable": {"nvidia.com/gpu": "0"}}})", "nvidia.com/gpu on 3 nodes"},
      {R"({"status": {"capacity": {"nvidia.com/gpu": "0"}, "allocatable": {"nvidia.com/gpu": "0"}}})",
       "nvidia.com/gpu on 3 nodes"},
  };
  for (const auto& [fault, said] : faults) {
    SCOPED_TRACE(said);
    ScalingBed bed = fixedNodes(3);
    bed.patch("Node", "n2", json(fault));
    bed.add(requestObject("train", 3));
    bed.run(30min);
    EXPECT_THAT(bed.condition("train"),
                AllOf(StartsWith("False CapacityIsNotFound: 2 of 3 nodes ready"), HasSubstr(said)));
    EXPECT_EQ(bed.condition("train", "Failed"), "");
    EXPECT_THAT(bed.steered(), IsEmpty());
    bed.add(nodeObject("n2"));
    bed.run();
    EXPECT_EQ(bed.condition("train"), "True CapacityIsFound: 3 of 3 nodes ready");
    EXPECT_THAT(bed.steered(), SizeIs(3));
  }
}

TEST(FixedNodes, WithEnoughGpusOnlyInFragmentsAreWaitedFor) {
  ScalingBed bed = fixedNodes(2);
  for (const std::string node : {"n1", "n2"}) {
    bed.patch("Node", node, json(R"({"status": {"capacity": {"nvidia.com/gpu": "2"},
                                                "allocatable": {"nvidia.com/gpu": "2"}}})"));
    bed.addPod(podObject("on-" + node), node);
  }
  bed.patch("PodTemplate", "worker", json(R"({"template": {"spec": {"containers":
            [{"name": "main", "resources": {"requests": {"nvidia.com/gpu": "2"}}}]}}})"));
  bed.add(requestObject("train", 1));
  bed.run(30min);
  EXPECT_THAT(bed.condition("train"), StartsWith("False CapacityIsNotFound: 0 of 1 nodes ready"));
  bed.remove("Pod", "on-n2");
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  EXPECT_THAT(bed.steered(), ElementsAre("n2"));
}

TEST(FixedNodes, KeepTheLabelsOfAStoredBookingAndLoseThemBeforeTheGangStartsElsewhere) {
  ScalingBed bed = fixedNodes(1);
  bed.add(requestObject("train", 1));
  bed.step();
  bed.slowKind = kRequest;
  bed.add(nodeObject("n2"));
  bed.addPod(podObject("other"), "n1");
  bed.run(2s);
  EXPECT_THAT(bed.steered(), ElementsAre("n1", "n2"));
  bed.slowKind = "Node";
  bed.run(2s);
  EXPECT_THAT(bed.condition("train"), StartsWith("False"));
  bed.slowKind.clear();
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  EXPECT_THAT(bed.steered(), ElementsAre("n2"));
}

TEST(FixedNodes, ThatStayBusyFailTheGangAfterTheProvisionTime) {
  ScalingBed bed = fixedNodes(2);
  bed.addPod(podObject("other"), "n1");
  bed.add(requestObject("train", 2));
  bed.run(35min - 1s);
  EXPECT_EQ(bed.condition("train", "Failed"), "");
  bed.run(1s);
  EXPECT_THAT(bed.condition("train", "Failed"), HasSubstr("1 of 2 nodes ready"));
}

TEST(FixedNodes, ThatCouldNeverHoldAGangSaySoAtOnce) {
  ScalingBed bed = fixedNodes(2);
  bed.add(requestObject("train", 3));
  bed.run();
  EXPECT_THAT(bed.condition("train"), HasSubstr("the nodes could never hold it"));
  bed.run(10s);
  EXPECT_THAT(bed.condition("train", "Failed"), HasSubstr("lacks room for 1 of its 3 pods"));
}

TEST(FixedNodes, WithSickGpusStillTakePodsThatNeedNone) {
  ScalingBed bed = fixedNodes(1);
  bed.patch("Node", "n1", json(R"({"status": {"conditions": [{"type": "Ready", "status": "True"},
                                  {"type": "GPUHealthy", "status": "False"}]}})"));
  Json cpuPod;
  ensure(cpuPod, "template", "spec") = podSpecFor("cpu");
  bed.patch("PodTemplate", "worker", cpuPod);
  bed.add(requestObject("train", 2));
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
}

TEST(Followers, BuyNothingAndWaitForNodesThatDoNotExistYet) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, 10));
  bed.add(followerOf("train", 2));
  bed.run(30min);
  EXPECT_THAT(bed.condition("train-ready"), HasSubstr("1 of 2 nodes ready"));
  EXPECT_EQ(bed.replicas("gpu"), 1);
  bed.add(nodeObject("theirs", false));
  bed.run();
  EXPECT_THAT(bed.condition("train-ready"), StartsWith("False"));
  bed.patch("Node", "theirs", JsonObject{{"status", nodeStatus(true)}});
  bed.run();
  EXPECT_THAT(bed.condition("train-ready"), StartsWith("True"));
}

TEST(Followers, DoNotCountTheSameNodesTwice) {
  ScalingBed bed = fixedNodes(3);
  bed.add(followerOf("a", 2));
  bed.add(followerOf("b", 2));
  bed.run();
  EXPECT_THAT(bed.condition("a-ready"), StartsWith("True"));
  EXPECT_THAT(bed.condition("b-ready"), StartsWith("False CapacityIsNotFound: 1 of 2 nodes"));
}

TEST(Followers, KeepToTheOtherAutoscalersNodesAndAreConsumedUnderItsName) {
  ScalingBed bed = fixedNodes(3);
  bed.patch("Node", "n3", json(R"({"metadata": {"labels": {"resize": "7"}}})"));
  bed.add(requestObject("train", 1, "queued.example.com"));
  bed.add(followerOf("train", 1, {{"muster.dev/node-selector/resize", "7"}}));
  bed.run();
  EXPECT_THAT(bed.steered(), ElementsAre("n3"));

  Json pod = consumerObject(bed.get(kRequest, "train-ready"), 1);
  ensure(pod, "metadata", "annotations", api::provisioning::kConsumeAnnotation) = "train";
  bed.addPod(pod);
  bed.run(1min);
  EXPECT_THAT(bed.steered(), ElementsAre("n3")) << "it is no straggler while the booking lasts";
  bed.addPod(pod, "n3");
  bed.run();
  EXPECT_THAT(bed.condition("train-ready", "BookingExpired"), HasSubstr("Consumed"));
}

}  // namespace
}  // namespace muster::test::scaling
