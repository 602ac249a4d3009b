#include <gmock/gmock.h>

#include <random>

#include "api/provisioning.h"
#include "tests/engine/racks.h"

namespace muster::engine::test {
namespace {

using enum api::PreemptionPolicy;
using muster::test::kGpus;
using testing::HasSubstr;

TEST(Topology, QuotaThatIsScatteredOverRacksAdmitsNobodyUntilARackIsFree) {
  Racks world;
  world.queue("q", "", "gpu=32");
  world.occupy("a", "q", "b1-r1-n1", 4);
  const fit::topology::BoundPod stranger = muster::test::podOnNode("b1-r2-n1", 8);
  world.engine.countPod(stranger, +1);
  world.gang("train", "q", 4, 4);
  EXPECT_EQ(world.run(), "");
  EXPECT_EQ(world.why("train"),
            "Pending: no room in flavor f: pod set main needs 16 GPUs in one rack; the best, r1, "
            "has 12 free");
  world.engine.countPod(stranger, -1);
  EXPECT_EQ(world.run(), "+train");
  EXPECT_EQ(world.where("train"), "b1-r2-n1=2 b1-r2-n2=2");
}

TEST(Topology, AReasonFollowsTheFreeGpusAfterAPause) {
  Racks world;
  world.queue("q", "", "gpu=64");
  world.gang("train", "q", 5, 4);
  world.run();
  world.engine.countPod(muster::test::podOnNode("b1-r1-n1", 8), +1);
  world.engine.countPod(muster::test::podOnNode("b1-r2-n1", 4), +1);
  world.run();
  EXPECT_THAT(world.why("train"), HasSubstr("has 16 free"));
  world.now = world.last.lookAgain.value();
  world.run();
  EXPECT_THAT(world.why("train"), HasSubstr("r2, has 12 free"));
  EXPECT_EQ(world.last.lookAgain, std::nullopt);
}

TEST(Topology, FlavorsAndCohortsThatShareNodesShareTheirRoom) {
  Racks world;
  world.queue("one", "", "f: gpu=32");
  world.queue("other", "", "g: gpu=32");
  world.gang("a", "one", 3, 8, {});
  world.gang("b", "other", 2, 8, {});
  EXPECT_EQ(world.run(), "+a");
  const auto lingering = muster::test::podOnNode("b1-r1-n1", 8, {"ns", "a"});
  world.engine.countPod(lingering, +1);
  world.finish("a");
  EXPECT_EQ(world.run(), "+b");
  EXPECT_THAT(world.where("b"), testing::Not(HasSubstr("b1-r1-n1")));
}

TEST(Topology, AFlavorMustSuitWhatThePodSetAsksFor) {
  Racks world;
  world.queue("mixed", "", "f: gpu=64 | plain: gpu=8");
  world.queue("flat", "", "plain: gpu=8");
  world.gang("any", "mixed", 1, 8, {});
  world.gang("second", "mixed", 1, 8, {});
  world.gang("row", "mixed", 1, 8, {.required = "row"});
  world.gang("rack", "flat", 1, 8);
  EXPECT_EQ(world.run(), "+any");
  EXPECT_EQ(world.assigned("any"), "1 plain");
  EXPECT_THAT(world.why("second"), HasSubstr("f is only for pod sets that ask for a topology"));
  EXPECT_THAT(world.why("row"),
              HasSubstr("asks for the level row, and the levels are block, rack"));
  EXPECT_THAT(world.why("rack"), HasSubstr("flat has no flavor with a topologyName"));
}

TEST(Topology, PartialAdmissionTakesWhatOneRackHolds) {
  Racks world;
  world.queue("q", "", "gpu=32");
  world.gang("train", "q", 8, 4);
  world.edit("train", [](WorkloadEntry& entry) { entry.demand.podSets[0].minCount = 2; });
  EXPECT_EQ(world.run(), "+train");
  EXPECT_EQ(world.assigned("train"), "4 f");
}

TEST(Topology, PreemptionFreesOneRackKeepsItAndSurvivesARestart) {
  Racks world;
  world.queue("q", "", "gpu=32", preempting(LowerPriority, Never));
  world.occupy("a", "q", "b1-r1-n1", 8, 1);
  world.occupy("b", "q", "b1-r1-n2", 4, 1);
  world.occupy("low", "q", "b1-r2-n1", 4, 0);
  world.occupy("high", "q", "b1-r2-n2", 4, 9);
  world.gang("train", "q", 2, 8, kInOneRack, 5);
  EXPECT_EQ(world.run(), "-b -a");
  world.release("b");
  world.gang("filler", "q", 1, 8, {}, 0);
  EXPECT_EQ(world.run(), "");
  world.reboot();
  EXPECT_EQ(world.run(), "");
  world.release("a");
  EXPECT_EQ(world.run(), "+train");
  EXPECT_EQ(world.where("train"), "b1-r1-n1=1 b1-r1-n2=1");
}

TEST(Topology, AWorkloadThatWasNeverPlacedIsPreemptedForTheRoomOfItsPods) {
  Racks world;
  world.queue("q", "", "gpu=64", preempting(LowerPriority, Never));
  world.occupy("high", "q", "b1-r2-n1", 8, 9);
  world.occupy("adopted", "q", "b1-r1-n1", 8, 0);
  const auto pod = muster::test::podOnNode("b1-r1-n1", 8, {"ns", "adopted"});
  world.engine.countPod(pod, +1);
  world.edit("adopted", [](WorkloadEntry& entry) {
    entry.reservation->admission.podSetAssignments[0].topologyAssignment.reset();
  });
  world.gang("train", "q", 2, 8, kInOneRack, 5);
  EXPECT_EQ(world.run(), "-adopted");
  EXPECT_EQ(world.run(), "");
  world.engine.countPod(pod, -1);
  world.release("adopted");
  EXPECT_EQ(world.run(), "+train");
  EXPECT_EQ(world.where("train"), "b1-r1-n1=1 b1-r1-n2=1");
}

TEST(Topology, APreemptorStartsWhenAPodThatOutlastedItsVictimsQuotaIsGone) {
  Racks world;
  world.queue("q", "", "gpu=8", preempting(LowerPriority, Never));
  for (const char* node : {"b1-r1-n2", "b1-r2-n1", "b1-r2-n2"}) {
    world.engine.countPod(muster::test::podOnNode(node, 8), +1);
  }
  world.occupy("low", "q", "b1-r1-n1", 4);
  world.gang("train", "q", 1, 8, kInOneRack, 5);
  EXPECT_EQ(world.run(), "-low");
  fit::topology::BoundPod slow = muster::test::podOnNode("b1-r1-n1", 4, {"ns", "low"});
  slow.terminating = true;
  world.engine.countPod(slow, +1);
  world.release("low");
  EXPECT_EQ(world.run(), "");
  world.engine.countPod(slow, -1);
  EXPECT_EQ(world.run(), "+train");
}

TEST(Topology, NobodyIsEvictedIfNoRackWouldFit) {
  Racks world;
  world.queue("q", "", "gpu=32", preempting(LowerPriority, Never));
  for (const std::string rack : {"r1", "r2"}) {
    world.occupy("low-" + rack, "q", "b1-" + rack + "-n1", 8, 0);
    world.occupy("high-" + rack, "q", "b1-" + rack + "-n2", 8, 9);
  }
  world.gang("train", "q", 2, 8, kInOneRack, 5);
  EXPECT_EQ(world.run(), "");
}

TEST(Topology, ABorrowerGivesUpOneRackThoughItsNewestJobsLieInSeveral) {
  for (const api::Config& config : {api::defaultConfig(), fairConfig()}) {
    Racks world(config);
    world.queue("lender", "c", "gpu=16", preempting(Never, Any));
    world.queue("borrower", "c", "gpu=16");
    world.occupy("a", "borrower", "b1-r1-n1", 8);
    world.occupy("b", "borrower", "b1-r2-n1", 8);
    world.occupy("c", "borrower", "b1-r1-n2", 8);
    world.occupy("d", "borrower", "b1-r2-n2", 8);
    world.gang("train", "lender", 2, 8);
    EXPECT_EQ(world.run(), "-d -b");
  }
}

TEST(Topology, AfterProvisioningTheQuotaThatIsHeldIsNotAskedForAgain) {
  Racks world;
  world.engine.setAdmissionCheck({.metadata = {.key = {"", "nodes"}},
                                  .spec = {.controllerName = api::provisioning::kController},
                                  .status = {{{.type = "Active", .status = "True"}}}});
  world.queue("q", "", "gpu=24", [](api::ClusterQueueSpec& spec) {
    spec.admissionChecksStrategy.admissionChecks = {{"nodes"}};
  });
  world.gang("train", "q", 3, 8);
  EXPECT_EQ(world.run(), "+train");
  const api::Admission& reserved = world.entries.at("train").reservation->admission;
  EXPECT_EQ(reserved.podSetAssignments[0].delayedTopologyRequest,
            api::DelayedTopologyRequest::Pending);
  EXPECT_THAT(world.engine.placeDelayed({"ns", "train"}, reserved).error().message,
              HasSubstr("needs 24 GPUs in one rack"));

  world.engine.setNode(std::make_shared<const api::Node>(muster::test::nodeInRack("b1-r2-n3", 8)));
  // A pod that stands in for its own keeps nobody but others away.
  world.engine.countPod(muster::test::podOnNode("b1-r2-n3", 8, {"ns", "train"}), +1);
  const auto placed = world.engine.placeDelayed({"ns", "train"}, reserved);
  ASSERT_TRUE(placed);
  world.edit("train", [&](WorkloadEntry& entry) { entry.reservation->admission = *placed; });
  EXPECT_EQ(world.where("train"), "b1-r2-n1=1 b1-r2-n2=1 b1-r2-n3=1");
  EXPECT_EQ(world.reserved("q"), "f/gpu=24");
}

TEST(Topology, AnAdmissionFromElsewhereIsCheckedAgainstTheNodes) {
  Racks world;
  world.queue("q", "", "gpu=64");
  world.occupy("a", "q", "b1-r1-n1", 4);
  const WorkloadEntry twin = world.entries.at("a");
  const auto overfills = [&] {
    return world.engine.wouldOverfill({"ns", "twin"}, twin.demand, twin.reservation->admission);
  };
  EXPECT_FALSE(overfills());
  world.occupy("b", "q", "b1-r1-n1", 1);
  EXPECT_TRUE(overfills());
}

// Random arrivals, endings and nodes, with each victim taking its time.
class RackScript {
 public:
  explicit RackScript(unsigned seed)
      : random_(seed), world_(seed % 2 ? fairConfig() : api::defaultConfig()) {
    world_.queue("q0", "c", "f: gpu=16", preempting(LowerPriority, Any));
    world_.queue("q1", "c", "f: gpu=24", preempting(LowerPriority, LowerPriority));
    world_.queue("q2", "", "g: gpu=16", seed % 3 == 0 ? Tweak(strict) : Tweak());
  }

  void play(int& admissions, int& evictions) {
    for (int step = 0; step < 40 && !testing::Test::HasFailure(); ++step) {
      change(fmt::format("w{}", step));
      world_.run();
      admissions += static_cast<int>(world_.last.admissions.size());
      evictions += static_cast<int>(world_.last.preemptions.size());
      checkNodes();
    }
    // No victim is left half gone, and evictions come to an end.
    for (int round = 0; releaseVictims(); ++round) {
      ASSERT_LT(round, 50);
      world_.run();
      checkNodes();
    }
    const Engine before = world_.engine;
    world_.reboot();
    Engine restarted = world_.engine;
    EXPECT_THAT(restarted.schedule(world_.now).admissions, testing::IsEmpty());
    for (const auto& [name, node] : world_.nodes) {
      EXPECT_THAT(restarted.placedOn(name),
                  testing::UnorderedElementsAreArray(before.placedOn(name)));
    }
  }

 private:
  int pick(int choices) { return static_cast<int>(random_() % choices); }

  void change(const std::string& name) {
    const int what = pick(10);
    if (what < 6 || world_.entries.empty()) {
      const api::TopologyRequest requests[] = {
          kInOneRack, {.preferred = "rack"}, {}, {.required = api::kHostnameLabel}};
      world_.gang(name, fmt::format("q{}", pick(3)), 1 + pick(3), 2 << pick(3), requests[pick(4)],
                  pick(3));
    } else if (what < 8) {
      const std::string ended =
          std::next(world_.entries.begin(), pick(static_cast<int>(world_.entries.size())))->first;
      world_.finish(ended);
    } else if (what < 9) {
      releaseVictims();
    } else {
      const std::string path = fmt::format("b1-r{}-n{}", 1 + pick(3), 1 + pick(3));
      world_.nodes[path] = muster::test::nodeInRack(path, 8);
      world_.engine.setNode(std::make_shared<const api::Node>(world_.nodes[path]));
    }
  }

  bool releaseVictims() {
    bool any = false;
    for (const auto& [name, entry] : world_.entries) {
      if (!entry.reservation || !entry.reservation->leaving) continue;
      world_.release(name);
      any = true;
    }
    return any;
  }

  void checkNodes() {
    std::map<std::string, Amount> used;
    for (const auto& [name, entry] : world_.entries) {
      if (!entry.reservation) continue;
      const PodSetDemand& podSet = entry.demand.podSets[0];
      std::set<std::string> shared;
      int pods = 0;
      for (const api::Domain& domain : world_.domains(name)) {
        const std::string& node = domain.values[0];
        used[node] += podSet.siting->pod.footprint.at(kGpus) * domain.count;
        EXPECT_TRUE(used[node] <= 8) << node;
        shared.insert(world_.nodes.at(node).metadata.labels.at(
            podSet.siting->request.required.value_or("block")));
        pods += domain.count;
      }
      EXPECT_EQ(shared.size(), 1) << name;
      EXPECT_EQ(pods, podSet.count) << name;
    }
  }

  std::mt19937 random_;
  Racks world_;
};

TEST(TopologyProperties, NoNodeIsOvercommittedAndARestartAdmitsNothingMore) {
  int admissions = 0;
  int evictions = 0;
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RackScript(seed).play(admissions, evictions);
  }
  EXPECT_GT(admissions, 1000);
  EXPECT_GT(evictions, 200);
}

}  // namespace
}  // namespace muster::engine::test
