#include <fmt/format.h>

#include "tests/capacity/autoscale/expect.h"

namespace muster::test::scaling {
namespace {

using api::provisioning::kAtomicScaleUpClass;
using api::provisioning::kCheckCapacityClass;
using api::provisioning::kGangClass;

// A request for three pods, in a group that had one node and has been asked for two more.
ScalingBed threeOnOne(int most = 10) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, most));
  bed.add(requestObject("train", 3));
  bed.run();
  return bed;
}

ScalingBed provisioned(int most = 10) {
  ScalingBed bed = threeOnOne(most);
  bed.bootAll();
  bed.run();
  return bed;
}

TEST(Requests, AreStoredBeforeAnythingIsBoughtAndNeedNoTimer) {
  ScalingBed bed = threeOnOne();
  EXPECT_THAT(bed.writes, ElementsAre("ProvisioningRequest train", "Node gpu-1", "MachineSet gpu"));
  EXPECT_EQ(bed.replicas("gpu"), 3);
  EXPECT_EQ(bed.condition("train"), "False NodesAreStarting: 1 of 3 nodes ready");
}

TEST(Requests, AreProvisionedOnlyOnceEveryGpuIsAllocatableAndEveryLabelIsOn) {
  ScalingBed bed = threeOnOne();
  bed.boot("gpu-2");
  bed.boot("gpu-3", false);
  bed.run(5min);
  EXPECT_EQ(bed.condition("train"), "False NodesAreStarting: 2 of 3 nodes ready");
  bed.patch("Node", "gpu-3", JsonObject{{"status", nodeStatus(true)}});
  bed.run();
  EXPECT_EQ(bed.condition("train"), "True CapacityIsProvisioned: 3 of 3 nodes ready");
  EXPECT_EQ(bed.writes.back(), "ProvisioningRequest train");
  EXPECT_THAT(bed.steered(), SizeIs(3));
  EXPECT_EQ(bed.machinesMade, 3);
}

TEST(Requests, ReportProgressAtMostOnceASecond) {
  ScalingBed bed;
  bed.add(groupObject("gpu", 0, 0, 30));
  bed.add(requestObject("train", 21));
  bed.run();
  bed.writes.clear();
  for (int number = 1; number <= 20; ++number) {
    bed.boot(fmt::format("gpu-{}", number));
    bed.run(100ms);
  }
  EXPECT_EQ(std::ranges::count(bed.writes, "ProvisioningRequest train"), 2);
  EXPECT_THAT(bed.condition("train"), HasSubstr("20 of 21 nodes ready"));
}

TEST(Requests, AreServedByClassAndMode) {
  const struct {
    AutoscalerMode mode;
    bool leaseHeld;
    const char* provisioningClass;
    const char* condition;
    int replicas;
  } rows[] = {
      {AutoscalerMode::Beside, false, kGangClass, "False NodesAreStarting", 2},
      {AutoscalerMode::Beside, false, kAtomicScaleUpClass, "", 1},
      {AutoscalerMode::Beside, false, kCheckCapacityClass, "", 1},
      {AutoscalerMode::Full, false, kAtomicScaleUpClass, "False NodesAreStarting", 2},
      {AutoscalerMode::Full, false, kCheckCapacityClass, "False CapacityIsNotFound", 1},
      {AutoscalerMode::Full, false, "queued.example.com", "", 1},
      {AutoscalerMode::Full, true, kAtomicScaleUpClass, "", 1},
      {AutoscalerMode::Full, true, kGangClass, "False NodesAreStarting", 2},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(&row - rows);
    ScalingBed bed(row.mode);
    bed.addGroup(groupObject("gpu", 1, 0, 10));
    bed.leases = {std::make_shared<capacity::autoscale::ForeignLease>(
        api::ObjectMeta{{"kube-system", "ca"}}, bed.now() + (row.leaseHeld ? 15s : 0s))};
    bed.add(requestObject("train", 2, row.provisioningClass));
    bed.run();
    const std::string condition = bed.condition("train");
    EXPECT_EQ(condition.substr(0, condition.find(':')), row.condition);
    EXPECT_EQ(bed.replicas("gpu"), row.replicas);
    EXPECT_EQ(testing::Value(bed.events, Contains(StartsWith("Lease ca AutoscalerFellBack"))),
              row.leaseHeld);
  }
}

TEST(Requests, ThatCannotFitBuyNothingAndFailInBoundedTime) {
  const struct {
    const char* provisioningClass;
    const char* parameters;
    Duration within;
  } rows[] = {
      {kGangClass, "{}", 2min},
      {kGangClass, R"({"ValidUntilSeconds": "3600"})", 1h},
      {kCheckCapacityClass, R"({"noRetry": "true"})", 0s},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(row.parameters);
    ScalingBed bed(AutoscalerMode::Full);
    bed.addGroup(groupObject("gpu", 2, 2, 3));
    bed.addPod(podObject("other"), "gpu-1");
    Json request = requestObject("train", 3, row.provisioningClass);
    ensure(request, "spec", "parameters") = json(row.parameters);
    bed.add(request);
    if (row.within > 0s) bed.run(row.within - 1s);
    EXPECT_EQ(bed.condition("train", "Failed"), "");
    bed.run(row.within > 0s ? 1s : 0s);
    EXPECT_THAT(bed.condition("train", "Failed"), StartsWith("True CapacityIsNotFound"));
    EXPECT_EQ(bed.machinesMade, 2);
  }
}

TEST(Requests, ThatCanNeverFitFailSoonAndNameTheLimit) {
  ScalingBed bed = threeOnOne(2);
  bed.run(10s);
  EXPECT_THAT(bed.condition("train", "Failed"), HasSubstr("MachineSet/machines/gpu"));
  EXPECT_THAT(bed.steered(), IsEmpty());
}

TEST(Requests, WaitForATemplateThatLagsButNotForEver) {
  ScalingBed bed;
  bed.addGroup(groupObject("gpu", 1, 0, 1));
  bed.remove("PodTemplate", "worker");
  bed.add(requestObject("early", 1));
  bed.run(1min);
  bed.add(requestObject("late", 1));
  bed.run(1min + 1s);
  EXPECT_EQ(bed.condition("early", "Failed"),
            "True FailedToCreatePods: there is no PodTemplate worker");
  bed.add(templateObject());
  bed.run();
  EXPECT_THAT(bed.condition("late"), StartsWith("True CapacityIsFound"));
}

TEST(Requests, ThatCompeteAreServedWholeAndInOrder) {
  ScalingBed bed = threeOnOne(4);
  bed.run(1s);
  bed.add(requestObject("later", 3));
  bed.bootAll();
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  EXPECT_THAT(bed.condition("later"), StartsWith("False CapacityIsNotFound"));
  EXPECT_EQ(bed.replicas("gpu"), 3);
  bed.remove(kRequest, "train");
  bed.run();
  EXPECT_THAT(bed.condition("later"), StartsWith("True"));
  EXPECT_EQ(bed.machinesMade, 3);
}

TEST(Requests, ThatBothLoseRoomDoNotWaitForEachOther) {
  ScalingBed bed;
  bed.add(groupObject("gpu", 0, 0, 6));
  for (const char* name : {"a", "b"}) bed.add(requestObject(name, 3));
  bed.run();
  for (const char* machine : {"gpu-1", "gpu-2", "gpu-3", "gpu-4", "gpu-5", "gpu-6"}) {
    bed.boot(machine, false);
  }
  bed.run(1s);
  bed.addPod(podObject("thief-1"), "gpu-1");
  bed.addPod(podObject("thief-2"), "gpu-6");
  for (const std::string& node : bed.names("Node")) {
    bed.patch("Node", node, JsonObject{{"status", nodeStatus(true)}});
  }
  bed.run(5s);
  EXPECT_THAT(bed.condition("a"), StartsWith("True"));
  EXPECT_THAT(bed.condition("b"), StartsWith("False CapacityIsNotFound"));
  EXPECT_EQ(bed.machinesMade, 6);
}

TEST(Requests, KeepTheirBookingWhileItsMachineApiCannotBeRead) {
  ScalingBed bed = threeOnOne();
  bed.add(groupObject("other", 0, 0, 10, api::machineResources(api::kClusterApi, "MachineSet")[0]));
  bed.unreadableApi = api::kOpenShiftMachines;
  bed.run(5min);
  EXPECT_EQ(bed.replicas("other"), 0);
  bed.unreadableApi.clear();
  bed.bootAll();
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
}

TEST(Bookings, ShrinkAsTheirPodsBindAndThenEnd) {
  ScalingBed bed = provisioned(4);
  bed.addConsumer("train", 1, "gpu-1");
  bed.addConsumer("train", 2, "gpu-2");
  bed.add(requestObject("next", 1));
  bed.run();
  EXPECT_EQ(bed.condition("next"), "False NodesAreStarting: 0 of 1 nodes ready");
  bed.addConsumer("train", 3, "gpu-3");
  bed.run();
  EXPECT_THAT(bed.condition("train", "BookingExpired"), StartsWith("True CapacityBookingConsumed"));
  EXPECT_THAT(bed.shielded(), IsEmpty());
  EXPECT_EQ(bed.machinesMade, 4);
}

TEST(Bookings, DoNotCountThePodsThatFinishedUnderAnEarlierRequestOfTheirName) {
  ScalingBed bed = provisioned();
  for (int i = 1; i <= 3; ++i) {
    bed.addConsumer("train", i, fmt::format("gpu-{}", i));
    bed.patch("Pod", fmt::format("train-{}", i), json(R"({"status": {"phase": "Succeeded"}})"));
  }
  bed.remove(kRequest, "train");
  bed.run(1h);
  bed.add(requestObject("train", 3));
  bed.run();
  EXPECT_EQ(bed.condition("train"), "False NodesAreStarting: 1 of 3 nodes ready");
}

TEST(Bookings, ExpireIfTheirPodsDoNotComeAndReturnWhatWasBought) {
  ScalingBed bed = provisioned();
  bed.run(10min - 1s);
  EXPECT_THAT(bed.shielded(), SizeIs(3));
  bed.run(5s);
  EXPECT_THAT(bed.condition("train", "BookingExpired"),
              StartsWith("True CapacityReservationTimeExpired"));
  EXPECT_THAT(bed.names("Node"), ElementsAre("gpu-1"));
}

TEST(Bookings, TakeOffANodeExactlyWhatTheyPutOn) {
  for (const Json& own : {Json(), Json("true"), Json("false")}) {
    ScalingBed bed;
    bed.addGroup(groupObject("gpu", 1, 0, 1));
    bed.patch("Node", "gpu-1", annotated(capacity::autoscale::kShieldAnnotation, own));
    const api::ObjectMeta before = api::readMetadata(bed.get("Node", "gpu-1"));
    bed.add(requestObject("train", 1));
    bed.run();
    EXPECT_THAT(bed.shielded(), SizeIs(1));
    bed.remove(kRequest, "train");
    bed.run();
    const api::ObjectMeta after = api::readMetadata(bed.get("Node", "gpu-1"));
    EXPECT_EQ(after.labels, before.labels);
    EXPECT_EQ(after.annotations, before.annotations);
  }
}

TEST(Bookings, LeaveTheLabelForAsLongAsTheJobCanMakePods) {
  ScalingBed bed = provisioned();
  for (int i = 1; i <= 3; ++i) bed.addConsumer("train", i, fmt::format("gpu-{}", i));
  bed.run();
  for (const char* pod : {"train-1", "train-2", "train-3"}) bed.remove("Pod", pod);
  bed.run(1min);
  EXPECT_THAT(bed.steered(), SizeIs(3));
  bed.addConsumer("train", 4, "gpu-1");
  bed.remove(kRequest, "train");
  bed.run();
  EXPECT_THAT(bed.steered(), SizeIs(3));
  bed.remove("Pod", "train-4");
  bed.run();
  EXPECT_THAT(bed.steered(), IsEmpty());
}

TEST(Bookings, ThatHaveEndedStillGetAReplacementPodANode) {
  ScalingBed bed = provisioned();
  for (int i = 1; i <= 3; ++i) bed.addConsumer("train", i, fmt::format("gpu-{}", i));
  bed.run();
  bed.remove("Pod", "train-1");
  bed.addPod(podObject("thief"), "gpu-1");
  bed.addConsumer("train", 4);
  bed.run(1min);
  bed.bootAll();
  bed.run();
  EXPECT_THAT(bed.steered(), Contains("gpu-4"));
  EXPECT_EQ(bed.machinesMade, 4);
}

TEST(RoomThatIsTaken, IsBoughtAgainEvenAfterProvisioned) {
  ScalingBed bed = provisioned();
  bed.addPod(podObject("thief"), "gpu-1");
  bed.addConsumer("train", 1, "gpu-2");
  bed.addConsumer("train", 2, "gpu-3");
  bed.addConsumer("train", 3);
  bed.run(12min);
  EXPECT_THAT(bed.condition("train"), HasSubstr("it has lost room"));
  bed.bootAll();
  bed.run(1s);
  EXPECT_THAT(bed.steered(), Contains("gpu-4"));
  EXPECT_EQ(bed.condition("train", "Failed"), "");
  EXPECT_EQ(bed.machinesMade, 4);
}

TEST(RoomThatIsTaken, FailsAHalfStartedGangThatCannotBeCompleted) {
  for (const bool podWaits : {true, false}) {
    ScalingBed bed = provisioned(3);
    bed.addPod(podObject("thief"), "gpu-1");
    bed.addConsumer("train", 1, "gpu-2");
    if (podWaits) bed.addConsumer("train", 2);
    bed.run(2min);
    EXPECT_THAT(bed.condition("train", podWaits ? "Failed" : "BookingExpired"), StartsWith("True"));
    EXPECT_EQ(bed.condition("train", podWaits ? "BookingExpired" : "Failed"), "");
  }
}

TEST(Bookings, FailIfKubeSchedulerWillNotUseThem) {
  ScalingBed bed = provisioned();
  bed.addConsumer("train", 1);
  bed.run(10min);
  EXPECT_THAT(bed.condition("train", "Failed"), StartsWith("True PodsAreUnschedulable"));
}

TEST(Bookings, OfAnySizeAreStoredWholeOrNotAtAll) {
  for (const int count : {0, 1, 5'000, 50'000}) {
    std::vector<capacity::Place> places;
    places.reserve(count);
    for (int i = 0; i < count; ++i) {
      places.push_back({fmt::format("node-{:05}.eu-west-1.compute.internal", i), "g", {i % 9, 1}});
    }
    StringMap details{{"muster.dev/booking-3", "left over"}};
    const bool stored = capacity::autoscale::storePlaces(details, places);
    EXPECT_EQ(stored, count <= 5'000);
    EXPECT_EQ(capacity::autoscale::readPlaces(details, 2), stored ? places : decltype(places)());
    for (const auto& detail : details) EXPECT_LE(detail.second.size(), 32'768U);
  }
}

}  // namespace
}  // namespace muster::test::scaling
