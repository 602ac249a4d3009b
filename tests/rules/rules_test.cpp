#include <gmock/gmock.h>

#include "rules/queries.h"

namespace muster::rules {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Kinds kSomeKinds{api::kPods, api::kNamespaces, api::kNodes, api::kJobs};

std::string faultIn(const std::string& text) {
  const auto read = readRules(text, "r.yaml");
  return read ? "" : read.error().message;
}

TEST(RulesFile, AFaultNamesItsLineAndRule) {
  const std::string head = "rules:\n- seriesQuery: a\n  metricsQuery: a\n- seriesQuery: b\n";
  const std::pair<const char*, const char*> cases[] = {
      {"", "line 4: rules[1].metricsQuery: is required"},
      {"  metricQuery: b", "line 5: rules[1].metricQuery: unknown field"},
      {"  metricsQuery: <<.Serie>>",
       "line 5: rules[1].metricsQuery: in <<.Serie>>: there is no .Serie"},
      {"  metricsQuery: sum(<<.Series>>",
       "line 5: rules[1].metricsQuery: is not PromQL: ) is missing"},
      {"  metricsQuery: <<if .Series>>a", "<<end>> is missing"},
      {"  metricsQuery: <<printf \"a\" .Series>>", "line 5: rules[1].metricsQuery: in <<printf"},
      {"  name:\n    matches: (", "line 6: rules[1].name.matches: is not a regular expression"},
      {"  name: {matches: (a)(b)}", "line 5: rules[1].name.as: is required"},
      {"  seriesFilters:\n  - {is: a, isNot: b}",
       "line 6: rules[1].seriesFilters[0]: needs either"}};
  for (const auto& [rest, fault] : cases) EXPECT_THAT(faultIn(head + rest), HasSubstr(fault));
  EXPECT_EQ(faultIn("\xEF\xBB\xBF---\r\nrules: []\r\n---\r\n"), "");
}

TEST(RulesFile, TemplatesRunAsInGo) {
  const Json data =
      JsonObject{{"S", "x"}, {"L", JsonArray{"a", "b"}}, {"M", JsonObject{{"k", "v"}}}};
  const std::pair<const char*, const char*> cases[] = {
      {"<<.S>> << .M.k >> <<index .M \"k\">> <<index .L 1>> <<.L>>", "x v v b [a b]"},
      {"<<range $i, $e := .L>><<if $i>>,<<end>><<$e>><<$.S>><<end>>", "ax,bx"},
      {"<<range .L>>(<<.>>)<<end>>", "(a)(b)"},
      {"a <<- /* c */ ->> b<<if eq .S \"y\">>1<<else>>2<<end>>", "ab2"}};
  for (const auto& [text, expected] : cases) {
    const auto parsed = Template::parse(text, {"S", "L", "M"});
    ASSERT_TRUE(parsed) << parsed.error().message;
    EXPECT_EQ(parsed->render(data), expected);
  }
}

TEST(RulesFile, NamesMetricsForEachKindThatASeriesHasALabelFor) {
  const Rules read = *readRules(R"re(rules:
- seriesQuery: '{namespace!=""}'
  seriesFilters: [{isNot: ^skip}]
  resources: {template: <<.Resource>>, overrides: {host: {resource: nodes}}}
  name: {matches: "^(?P<stem>.*)_total$", as: "${stem}_per_$$$1_x"}
  metricsQuery: a
- {seriesQuery: '{namespace!=""}', resources: {template: <<.Resource>>}, metricsQuery: a}
)re",
                                "r.yaml");
  const std::vector<promql::Sample> found{
      {{{"__name__", "hits_total"}, {"namespace", "n"}, {"job", "j"}, {"host", "h"}}},
      {{{"__name__", "loose_total"}, {"pod", "p"}}},
      {{{"__name__", "skip_total"}, {"namespace", "n"}}},
      {{{"__name__", "DCGM_FI_DEV_GPU_UTIL"}, {"namespace", "n"}}}};
  const auto names = [&](const Rule& rule) {
    std::vector<std::string> keys;
    for (const auto& entry : customSources(rule, found, kSomeKinds)) keys.push_back(entry.first);
    return keys;
  };
  EXPECT_THAT(names(read.custom[0]),
              ElementsAre("jobs.batch/hits_per_$", "namespaces/hits_per_$", "nodes/hits_per_$"));
  EXPECT_THAT(names(read.custom[1]), ElementsAre("jobs.batch/hits_total", "namespaces/hits_total",
                                                 "namespaces/skip_total"));
}

TEST(RulesFile, ARequestCannotChangeTheQueryOrItsNamespace) {
  const Template query =
      *Template::parse(R"(s{<<.LabelMatchers>>} t{n="<<.LabelValuesByName.ns>>"} <<.GroupBy>>)",
                       {"LabelMatchers", "LabelValuesByName", "GroupBy"});
  Asked asked{{.label = "pod", .nsLabel = "ns"}, "mine", {"a", "b"}};
  asked.seriesSelector.matchLabels["ns"] = "theirs";
  EXPECT_THAT(*queriesFor(query, asked),
              ElementsAre(R"(s{ns="theirs",ns="mine",pod=~"a|b"} t{n="mine"} pod)"));
  asked.names.assign(1, "a\"} or x{y=\"");
  EXPECT_FALSE(queriesFor(query, asked));
}

}  // namespace
}  // namespace muster::rules
