#include "promql/narrow.h"

#include <gtest/gtest.h>

namespace muster::promql {
namespace {

TEST(Narrow, AddsTheMatchersToEverySelectorAndToNothingElse) {
  const std::pair<const char*, const char*> cases[] = {
      {"up", R"(up{c="x"})"},
      {R"({job="a}b"})", R"({c="x",job="a}b"})"},
      {"a {} / b:c", R"(a{c="x"} / b:c{c="x"})"},
      {"sum by (pod) (rate(a[5m:1m] offset 1h))",
       R"(sum by (pod) (rate(a{c="x"}[5m:1m] offset 1h)))"},
      {"SUM(a) WITHOUT(pod) > bool 1e-3", R"(SUM(a{c="x"}) WITHOUT(pod) > bool 1e-3)"},
      {"a * on(n) group_left(m) b", R"(a{c="x"} * on(n) group_left(m) b{c="x"})"},
      {"a / ignoring(n) group_right b or Inf",
       R"(a{c="x"} / ignoring(n) group_right b{c="x"} or Inf)"},
      {R"(label_replace(a, "b", '\'c', `d\`, "") # e)",
       R"(label_replace(a{c="x"}, "b", '\'c', `d\`, "") # e)"},
      {"vector(1) unless (a)", R"(vector(1) unless (a{c="x"}))"}};
  for (const auto& [query, expected] : cases) EXPECT_EQ(narrow(query, {{"c", "=", "x"}}), expected);
}

TEST(Narrow, LimitsTheAgeOnlyOfCurrentValues) {
  const auto aged = [](const char* query) { return narrow(query, {}, std::chrono::minutes(1)); };
  EXPECT_EQ(aged("sum(a)"), "sum((a{} and last_over_time(a{}[60s])))");
  EXPECT_EQ(aged("rate(a[5m]) + b offset 1h + c @ 5"), "rate(a{}[5m]) + b{} offset 1h + c{} @ 5");
  EXPECT_EQ(aged("timestamp(a) + absent(b)"), "timestamp(a{}) + absent(b{})");
}

TEST(Text, AValueCannotLeaveItsString) {
  const std::vector<std::string> names{"a.b", "c\"} or x{\\\n"};
  EXPECT_EQ(join({oneOf("pod", names)}), R"(pod=~"a\\.b|c\"\\} or x\\{\\\\\x0a")");
  EXPECT_FALSE(matchersOf({.matchLabels = {{"a.b/c", "d"}}}));
  EXPECT_FALSE(matchersOf({.matchLabels = {{"__name__", "d"}}}));
  EXPECT_EQ(join(*matchersOf({.matchExpressions = {{"a", "NotIn", {"1", "2"}}, {"b", "Exists"}}})),
            R"(a!~"1|2",b!="")");
}

}  // namespace
}  // namespace muster::promql
