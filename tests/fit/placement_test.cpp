#include "fit/placement.h"

#include <gtest/gtest.h>

namespace muster::fit {
namespace {

TEST(Placement, ATolerationMustMatchKeyValueAndEffect) {
  const api::Taint taint{"tier", "5", "NoSchedule"};
  const struct {
    api::Toleration toleration;
    bool tolerated;
  } cases[] = {
      {{"tier", "", "5"}, true},       {{"tier", "Equal", "5", "NoSchedule"}, true},
      {{"tier", "Equal", "6"}, false}, {{"tier", "Equal", "5", "NoExecute"}, false},
      {{"tier", "Exists"}, true},      {{"", "Exists"}, true},
      {{"other", "Exists"}, false},    {{"tier", "Gt", "4"}, true},
      {{"tier", "Lt", "4"}, false},    {{"tier", "Unheard", "5"}, false},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(tolerates(each.toleration, taint), each.tolerated) << &each - cases;
  }
}

TEST(Placement, OnlyHardTaintsNeedATolerationFromEitherList) {
  const api::Taint taints[] = {
      {"soft", "", "PreferNoSchedule"}, {"a", "", "NoSchedule"}, {"b", "", "NoExecute"}};
  const api::Toleration a[] = {{"a", "Exists"}};
  const api::Toleration b[] = {{"b", "Exists"}};
  EXPECT_EQ(untoleratedTaint(taints, {}), &taints[1]);
  EXPECT_EQ(untoleratedTaint(taints, a), &taints[2]);
  EXPECT_EQ(untoleratedTaint(taints, a, b), nullptr);
}

TEST(Placement, OnlyKnownLabelsCanRuleAPodOut) {
  using Terms = std::vector<api::NodeSelectorTerm>;
  const Requirement a100{"gpu", "In", {"a100"}};
  const Requirement h100{"gpu", "In", {"h100"}};
  const Requirement zone{"zone", "In", {"east"}};
  const struct {
    api::PodShape pod;
    bool matches;
  } cases[] = {
      {{}, true},
      {{.nodeSelector = {{"gpu", "a100"}, {"zone", "east"}}}, true},
      {{.nodeSelector = {{"gpu", "h100"}}}, false},
      {{.requiredNodeAffinity = Terms{{{a100, zone}}}}, true},
      {{.requiredNodeAffinity = Terms{{{h100, zone}}}}, false},
      {{.requiredNodeAffinity = Terms{{{h100}}, {{zone}}}}, true},
      {{.nodeSelector = {{"gpu", "h100"}}, .requiredNodeAffinity = Terms{{{a100}}}}, false},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(mayMatchLabels(each.pod, {{"gpu", "a100"}}), each.matches) << &each - cases;
  }
}

}  // namespace
}  // namespace muster::fit
