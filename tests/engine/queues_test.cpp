#include <gmock/gmock.h>

#include "api/well_known.h"
#include "tests/engine/world.h"

namespace muster::engine::test {
namespace {

using Change = std::function<void(World&)>;

Change editingQueue(const std::function<void(api::ClusterQueue&)>& edit) {
  return [=](World& world) {
    api::ClusterQueue queue = world.queues.at("q");
    edit(queue);
    world.engine.setClusterQueue(queue);
  };
}

// Each name is also its controller's, up to a digit.
Change usingChecks(const std::vector<api::AdmissionCheckRule>& rules) {
  return [=](World& world) {
    for (const api::AdmissionCheckRule& rule : rules) {
      if (rule.name == "missing") continue;
      world.engine.setAdmissionCheck(
          {{.key = {"", rule.name}},
           {"kueue.x-k8s.io/" + rule.name.substr(0, rule.name.find('2'))},
           {{{"Active", rule.name == "down" ? "False" : "True"}}}});
    }
    editingQueue([&](api::ClusterQueue& queue) { queue.spec.admissionChecksStrategy = {rules}; })(
        world);
  };
}

TEST(Queues, AnInactiveQueueSaysWhyAndRecovers) {
  const struct {
    Change change;
    const char *reason, *message;
  } cases[] = {
      {editingQueue([](auto& queue) { queue.metadata.deletionTimestamp = kStart; }), "Terminating",
       "being deleted"},
      {editingQueue([](auto& queue) { queue.spec.stopPolicy = api::StopPolicy::Hold; }), "Stopped",
       "is stopped"},
      {[](World& world) { world.engine.removeFlavor("f"); }, "FlavorNotFound",
       "missing ResourceFlavor(s): f"},
      {usingChecks({{"down"}, {"missing"}}), "AdmissionCheckNotFound",
       "inactive AdmissionCheck(s): down"},
      {usingChecks({{"down"}}), "AdmissionCheckInactive", "down"},
      {usingChecks({{"multikueue"}, {"multikueue2"}}), "MultipleMultiKueueAdmissionChecks",
       "multikueue2"},
      {usingChecks({{"multikueue", {"f"}}}), "MultiKueueAdmissionCheckAppliedPerFlavor",
       "onFlavors"},
      {usingChecks({{"multikueue"}, {"provisioning-request"}}), "MultiKueueWithProvisioningRequest",
       "provisioning"},
      {[](World& world) { world.flavor("f", {.topologyName = "racks"}); }, "TopologyNotFound",
       "racks"},
      {editingQueue([](auto& queue) { queue.spec.concurrentAdmissionPolicy.emplace(); }), "Unknown",
       "unsupported"},
      {editingQueue([](auto& queue) { queue.problem = "spec.x: unreadable"; }), "Unknown",
       "spec.x"},
      {editingQueue([](auto& queue) { queue.spec.resourceGroups[0].flavors[0].resources.clear(); }),
       "Unknown", "flavors[0].resources"},
      {editingQueue(
           [](auto& queue) { queue.metadata.annotations[api::annotations::kMinRuntime] = "soon"; }),
       "Unknown", "min-runtime"},
      {[](World& world) { world.cohort("c", "", "cpu=-1"); }, "Unknown", "Cohort c is invalid"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(&each - cases);
    World world;
    world.queue("q", "c", "cpu=2");
    world.start("running", "q", "cpu=1");
    world.submit("w", "q", "cpu=1");
    each.change(world);
    EXPECT_EQ(world.run(), "");
    EXPECT_THAT(world.why("w"), testing::StartsWith("Inadmissible: ClusterQueue q is inactive"));
    EXPECT_THAT(world.why("w"), testing::HasSubstr(each.message));
    EXPECT_EQ(world.engine.clusterQueueStatus("q").conditions.at(0).reason, each.reason);
    EXPECT_EQ(world.engine.localQueueStatus({"ns", "q"}).conditions.at(0).reason,
              "ClusterQueueIsInactive");
    world.flavor("f");
    world.engine.removeCohort("c");
    world.queue("q", "c", "cpu=2");
    EXPECT_EQ(world.run(), "+w");
    EXPECT_EQ(world.reserved("q"), "f/cpu=2");
  }
}

TEST(Queues, ObjectsMayArriveInAnyOrder) {
  World world;
  const auto localReason = [&] {
    return world.engine.localQueueStatus({"ns", "mine"}).conditions.at(0).reason;
  };
  world.submit("w", "mine", "cpu=1");
  world.run();
  EXPECT_EQ(world.why("w"), "Inadmissible: LocalQueue mine doesn't exist in namespace ns");
  world.localQueue("mine", {"q"});
  world.run();
  EXPECT_EQ(world.why("w"), "Inadmissible: ClusterQueue q doesn't exist");
  EXPECT_EQ(localReason(), "ClusterQueueDoesNotExist");
  world.localQueue("mine", {"q", api::StopPolicy::Hold});
  world.queue("q", "", "cpu=1", [](api::ClusterQueueSpec& spec) {
    spec.namespaceSelector = LabelSelector{{{"team", "a"}}};
  });
  EXPECT_EQ(localReason(), "Stopped");
  world.localQueue("mine", {"q"});
  world.run();
  EXPECT_THAT(world.why("w"), testing::StartsWith("Pending: workload namespace doesn't match"));
  world.engine.setNamespace("ns", {{"team", "a"}});
  EXPECT_EQ(world.run(), "+w");
  EXPECT_EQ(localReason(), "Ready");
}

TEST(Queues, ADeletedQueueOrFlavorKeepsItsCharges) {
  World world;
  world.queue("q", "c", "old: cpu=2");
  world.start("w", "q", "cpu=2");
  world.engine.removeClusterQueue("q");
  world.engine.removeLocalQueue({"ns", "q"});
  world.run();
  EXPECT_TRUE(world.engine.holdsQuotaIn("q"));
  world.queue("q", "c", "new: cpu=2");
  world.queue("other", "c", "old: cpu=3");
  world.submit("next", "other", "cpu=2");
  EXPECT_EQ(world.run(), "");
  world.finish("w");
  EXPECT_EQ(world.run(), "+next");
}

TEST(Queues, RulesHoldAWorkloadWithoutBlockingTheLine) {
  const struct {
    std::function<void(WorkloadEntry&)> edit;
    const char* refusal;
  } cases[] = {
      {[](auto& entry) { entry.priorityClass = "low"; }, nullptr},
      {[](auto& entry) { entry.priorityClass = "top"; },
       "does not allow priority class top; use one of: low, normal"},
      {[](auto& entry) { entry.priority = 7; }, "priority 7 without a class"},
      {[](auto& entry) { entry.maximumExecutionTimeSeconds = 3600; }, nullptr},
      {[](auto& entry) { entry.maximumExecutionTimeSeconds = 3601; }, "allows at most 1h"},
      {[](auto& entry) { entry.demand = {.problem = "claims", .unsupported = true}; }, "claims"},
  };
  for (const auto& each : cases) {
    World world;
    world.queue("q", "", "cpu=2", strict,
                {{api::annotations::kAllowedPriorityClasses, "low,normal"},
                 {api::annotations::kLongestRunTime, "1h"}});
    world.submit("w", "q", "cpu=1");
    world.edit("w", each.edit);
    world.submit("next", "q", "cpu=1");
    EXPECT_EQ(world.run(), each.refusal == nullptr ? "+w +next" : "+next");
    if (each.refusal == nullptr) continue;
    EXPECT_THAT(world.why("w"), testing::StartsWith("Inadmissible"));
    EXPECT_THAT(world.why("w"), testing::HasSubstr(each.refusal));
  }
}

TEST(Queues, StatusTellsReservedFromAdmittedAndCountsTheHeld) {
  World world;
  world.queue("q", "", "cpu=3");
  world.start("admitted", "q", "cpu=1");
  world.start("checking", "q", "cpu=2");
  world.edit("checking", [](WorkloadEntry& entry) { entry.reservation->admittedAt.reset(); });
  world.submit("held", "q", "cpu=5");
  world.edit("held", [](WorkloadEntry& entry) { entry.held = true; });
  world.run();
  EXPECT_TRUE(world.last.waits.empty());
  const auto summary = [](const auto& status) {
    return std::tuple(status.pendingWorkloads, status.reservingWorkloads, status.admittedWorkloads,
                      status.flavorsReservation[0].resources[0].total.text(),
                      status.flavorsUsage[0].resources[0].total.text());
  };
  EXPECT_THAT(summary(world.engine.clusterQueueStatus("q")), testing::FieldsAre(1, 2, 1, "3", "1"));
  EXPECT_THAT(summary(world.engine.localQueueStatus({"ns", "q"})),
              testing::FieldsAre(1, 2, 1, "3", "1"));
  EXPECT_THAT(world.engine.pendingTotals("q"), testing::FieldsAre(0, 1, resources("cpu=5")));
}

TEST(Queues, PendingWorkloadsAreListedInOrderAcrossLocalQueues) {
  World world;
  world.queue("q", "", "cpu=0");
  world.localQueue("other", {"q"});
  world.submit("a", "q", "cpu=1");
  world.submit("b", "other", "cpu=1");
  world.submit("c", "q", "cpu=1");
  world.submit("first", "other", "cpu=1", 3);
  const auto row = [](const char* name, const char* local, int inCluster, int inLocal) {
    return testing::FieldsAre(Key{"ns", name}, 0, local, inCluster, inLocal);
  };
  EXPECT_THAT(*world.engine.pendingInOrder("q", 1, 2),
              testing::ElementsAre(row("a", "q", 1, 0), row("b", "other", 2, 1)));
  EXPECT_THAT(*world.engine.pendingInLocalQueue({"ns", "q"}, 1, 9),
              testing::ElementsAre(row("c", "q", 3, 1)));
  EXPECT_FALSE(world.engine.pendingInOrder("missing", 0, 9));
}

}  // namespace
}  // namespace muster::engine::test
