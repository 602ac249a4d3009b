#include "tests/lifecycle/life.h"

namespace muster::test {
namespace {

TEST(Placement, ADelayedOneHoldsUpAdmissionAndSaysWhyItFails) {
  Life life;
  api::Admission admission{"cq",
                           {{.delayedTopologyRequest = api::DelayedTopologyRequest::Pending}}};
  life.step({.admit = &admission});
  EXPECT_EQ(life["Admitted"], "absent");

  const lifecycle::Relocation failed{.message = "no rack"};
  EXPECT_EQ(life.step({.relocation = &failed}), Action::Decide);
  EXPECT_EQ(life["Admitted"], "False/PendingDelayedTopologyRequests");
  EXPECT_EQ(life.last.events.at(0).reason, "SecondPassFailed");
  EXPECT_EQ(life.step({.relocation = &failed}), Action::None);

  admission.podSetAssignments[0].delayedTopologyRequest = api::DelayedTopologyRequest::Ready;
  const lifecycle::Relocation placed{admission};
  life.step({.relocation = &placed});
  EXPECT_EQ(life["Admitted"], "True/Admitted");
}

TEST(Placement, NodesThatCannotBeReplacedEvictAndAreListedUntilThePodsAreGone) {
  Life life;
  life.reserve();
  const lifecycle::Relocation lost{.failedNodes = std::vector<std::string>(9, "n")};
  life.step({.relocation = &lost});
  life.settle();
  EXPECT_EQ(life["Evicted"], "True/NodeFailures");
  EXPECT_EQ(life.status().unhealthyNodes.size(), 8);
  life.vacate();
  EXPECT_TRUE(life.status().unhealthyNodes.empty());
  EXPECT_TRUE(life.queues());
}

}  // namespace
}  // namespace muster::test
