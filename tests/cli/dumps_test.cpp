#include "cli/audit/dumps.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/yaml.h"
#include "cli/output.h"
#include "survey/object_stream.h"
#include "tests/support/scratch.h"

namespace muster::cli {
namespace {

using survey::Chunks;
using survey::ObjectSink;
using survey::streamJson;
using survey::streamYaml;
using survey::Survey;

using testing::ElementsAre;
using testing::HasSubstr;

Json dumped(const std::string& kind, const std::string& ns, const std::string& name) {
  return JsonObject{
      {"apiVersion", kind == "Pod" ? "v1" : "kueue.x-k8s.io/v1beta2"},
      {"kind", kind},
      {"metadata", JsonObject{{"namespace", ns},
                              {"name", name},
                              {"uid", ns + name},
                              {"generation", 12},
                              {"annotations", JsonObject{{"note", "- ]}\"\n---\n\n- é"}}}}}};
}

Json listOf(JsonArray objects, const std::string& token = "") {
  return JsonObject{{"apiVersion", "v1"},
                    {"items", std::move(objects)},
                    {"kind", "List"},
                    {"metadata", JsonObject{{"continue", token}}}};
}

using Streamer = Result<> (*)(const Chunks&, const ObjectSink&);

// Each object as JSON and each list's end, or else the error.
std::vector<std::string> streamed(Streamer stream, std::string_view text, std::size_t chunk = 1) {
  std::vector<std::string> seen;
  const auto next = [&] {
    const std::string_view part = text.substr(0, chunk);
    text.remove_prefix(part.size());
    return part;
  };
  const auto read = stream(
      next, {[&](Json& object) { seen.push_back(serialize(object)); },
             [&](const Json&, std::size_t count) { seen.push_back(std::to_string(count)); }});
  return read ? seen : std::vector{read.error().message};
}

TEST(ObjectStream, ReadsListsAndObjectsWhereverTheChunksEnd) {
  const Json a = dumped("Pod", "x", "a");
  const Json b = dumped("Workload", "x", "b");
  const Json list = listOf({a, b});
  const auto expected = ElementsAre(serialize(a), serialize(b), "2", serialize(a), "0");
  for (const std::size_t chunk : {1, 2, 7, 4096}) {
    EXPECT_THAT(
        streamed(streamJson, fmt::format(" {}\r\n{}\n[ ]", serialize(list), serialize(a)), chunk),
        expected);
    EXPECT_THAT(
        streamed(streamYaml,
                 fmt::format("{}---\n---\n{}---\n{}", toYaml(list), toYaml(a), toYaml(listOf({}))),
                 chunk),
        expected);
  }
}

TEST(ObjectStream, KeepsTheOrderOfALongListAndNamesWhereItBreaks) {
  JsonArray pods;
  std::vector<std::string> expected;
  for (int number = 0; number < 50; ++number) {
    pods.push_back(dumped("Pod", std::to_string(number), std::string(50'000, 'n')));
    expected.push_back(serialize(pods.back()));
  }
  expected.emplace_back("50");
  std::string text = serialize(listOf(pods));
  EXPECT_TRUE(streamed(streamJson, text, 4096) == expected);
  text.insert(text.find(expected[40]), "oops");
  EXPECT_THAT(streamed(streamJson, text, 4096), ElementsAre(HasSubstr("after 40 items")));
}

TEST(ObjectStream, GivesTheItemsOfATypedListTheirKind) {
  EXPECT_THAT(
      streamed(streamJson, R"({"kind":"PodList","apiVersion":"v1","items":[{"metadata":{}}]})"),
      ElementsAre(R"({"metadata":{},"kind":"Pod","apiVersion":"v1"})", "1"));
}

TEST(ObjectStream, ChecksAndLeavesOutListsAndMapsThatAreUnwanted) {
  const auto pruned = [](const std::string& members, std::size_t chunk) {
    const std::string whole = R"([{"kind":"Pod","metadata":{},)" + members + "}]";
    std::string_view text = whole;
    const auto next = [&] {
      return std::exchange(text, text.substr(std::min(chunk, text.size()))).substr(0, chunk);
    };
    std::string seen;
    const auto read =
        streamJson(next, {[&](Json& object) { seen = serialize(at(object, "a")); },
                          [](const Json&, std::size_t) {}, insight::Evidence::ignores});
    return read ? seen : read.error().message;
  };
  EXPECT_EQ(pruned(R"("a":[{"env":[{"x":[1]},"]"],"b":2},{"env":"prod"},{"args":{}},[3]])", 4096),
            R"([{"env":null,"b":2},{"env":"prod"},{"args":null},[3]])");
  EXPECT_THAT(pruned(R"("env":[oops])", 4096), HasSubstr("invalid JSON"));
  for (std::size_t chunk = 1; chunk < 40; ++chunk) {
    EXPECT_EQ(pruned(R"("env":[{"name":"long enough"}],"a":{"myenv":[1.5]})", chunk),
              serialize(JsonObject{{"myenv", JsonArray{1.5}}}));
  }
}

TEST(ObjectStream, NeverTakesAListThatIsCutShortForAWholeOne) {
  const Json list = listOf({dumped("Pod", "x", "a"), dumped("Pod", "x", "b")});
  const std::string json = serialize(list);
  for (std::size_t size = 1; size < json.size(); ++size) {
    EXPECT_THAT(streamed(streamJson, json.substr(0, size)),
                ElementsAre(HasSubstr("ends in the middle")))
        << size;
  }
  const std::string yaml = toYaml(list);
  EXPECT_THAT(streamed(streamYaml, yaml.substr(0, yaml.rfind("- apiVersion"))),
              ElementsAre(HasSubstr("ends in the middle")));
  EXPECT_THAT(streamed(streamJson, R"({"items": [{"a": oops}]})"),
              ElementsAre(HasSubstr("invalid JSON after 0 items")));
}

class Dumps : public testing::Test {
 protected:
  Result<Survey> read(const std::vector<Json>& files) {
    std::vector<std::string> paths;
    paths.reserve(files.size());
    for (const Json& file : files) {
      paths.push_back(scratch_.write(fmt::format("{}.json", paths.size()), serialize(file)));
    }
    return readDumps(paths, "", gpu::Accelerators());
  }

  const Json workloads = listOf({dumped("Workload", "x", "a"), dumped("Workload", "y", "b")});

 private:
  test::ScratchFolder scratch_;
};

TEST_F(Dumps, VouchOnlyForThePodsThatTheyCanHold) {
  const Json podOfX = dumped("Pod", "x", "p");
  const Json systemPod = dumped("Pod", "kube-system", "p");
  EXPECT_FALSE(read({workloads})->evidence.hasPodsOf("x"));
  EXPECT_TRUE(read({workloads, listOf({podOfX})})->evidence.hasPodsOf("x"));
  EXPECT_FALSE(read({workloads, listOf({podOfX})})->evidence.hasPodsOf("y"));
  EXPECT_TRUE(read({workloads, listOf({podOfX, systemPod})})->evidence.hasPodsOf("y"));
  const auto paged = read({workloads, listOf({podOfX, systemPod}, "more")});
  EXPECT_FALSE(paged->evidence.hasPodsOf("x"));
  EXPECT_THAT(paged->warnings.at(0), HasSubstr("only one page"));
}

TEST_F(Dumps, SayWhenAnEmptyListIsTakenForThePods) {
  EXPECT_FALSE(read({workloads, listOf({})})->evidence.hasPodsOf("x"));
  const auto one = read({listOf({dumped("Workload", "x", "a")}), listOf({})});
  EXPECT_TRUE(one->evidence.hasPodsOf("x"));
  EXPECT_THAT(one->warnings, ElementsAre(HasSubstr("taken for the list of pods")));
}

TEST_F(Dumps, CountAnObjectOnceAndNeedWorkloads) {
  const Json pods = listOf({dumped("Pod", "x", "p")});
  EXPECT_EQ(read({workloads, pods, pods})->evidence.pods.size(), 1U);
  EXPECT_THAT(read({pods}).error().message, HasSubstr("no Workloads"));
}

TEST(Csv, KeepsTextAsText) {
  EXPECT_EQ(formatCsv({{"=1+1", "a,\"b\"\n", "", "8"}}), "'=1+1,\"a,\"\"b\"\"\n\",,8\n");
}

}  // namespace
}  // namespace muster::cli
