#include "base/selector.h"

#include <gmock/gmock.h>

namespace muster {
namespace {

TEST(Selector, EachOperatorTreatsAbsentKeysAndNumbersAsKubernetesDoes) {
  const StringMap labels{{"zone", "a"}, {"gpus", "8"}};
  const std::pair<Requirement, bool> rows[] = {
      {{"zone", "In", {"b", "a"}}, true}, {{"zone", "In", {"b"}}, false},
      {{"rack", "In", {""}}, false},      {{"zone", "NotIn", {"a"}}, false},
      {{"rack", "NotIn", {"a"}}, true},   {{"zone", "Exists"}, true},
      {{"rack", "Exists"}, false},        {{"zone", "DoesNotExist"}, false},
      {{"rack", "DoesNotExist"}, true},   {{"gpus", "Gt", {"+7"}}, true},
      {{"gpus", "Gt", {"8"}}, false},     {{"gpus", "Lt", {"10"}}, true},
      {{"gpus", "Lt", {"10x"}}, false},   {{"gpus", "Lt"}, false},
      {{"zone", "Gt", {"-1"}}, false},    {{"zone", "Near", {"a"}}, false},
  };
  for (const auto& [requirement, matches] : rows) {
    EXPECT_EQ(requirement.matches(labels), matches) << requirement.key << " " << requirement.op;
  }
}

TEST(Selector, NeedsEveryLabelAndExpression) {
  const LabelSelector selector{{{"team", ""}}, {{"zone", "Exists"}}};
  EXPECT_TRUE(selector.matches({{"team", ""}, {"zone", "a"}}));
  EXPECT_FALSE(selector.matches({{"zone", "a"}}));
  EXPECT_FALSE(selector.matches({{"team", ""}}));
  EXPECT_TRUE(LabelSelector().matches({}));
}

}  // namespace
}  // namespace muster
