#include "base/patch.h"

#include <gmock/gmock.h>

#include "tests/base/random_json.h"
#include "tests/support/json_literal.h"

namespace muster {
namespace {

using test::json;

TEST(MergePatch, MergesObjectsReplacesListsAndDeletesOnNull) {
  const std::array<std::string_view, 3> rows[] = {
      {R"({"a":{"b":1,"c":2}})", R"({"a":{"b":3,"c":null}})", R"({"a":{"b":3}})"},
      {R"({"a":[1,2]})", R"({"a":[3]})", R"({"a":[3]})"},
      {R"({"a":1})", R"({"a":{"b":null,"c":1}})", R"({"a":{"c":1}})"},
      {R"([1])", R"({"a":1})", R"({"a":1})"},
      {R"({"a":1})", R"("text")", R"("text")"},
  };
  for (const auto& [before, patch, after] : rows) {
    Json target = json(before);
    applyMergePatch(target, json(patch));
    EXPECT_EQ(target, json(after));
  }
}

TEST(MergePatch, NamesOnlyWhatChanged) {
  EXPECT_EQ(mergePatchBetween(json(R"({"a":{"b":1,"c":2},"d":[1],"e":0})"),
                              json(R"({"d":[1],"a":{"b":1,"c":3}})")),
            json(R"({"a":{"c":3},"e":null})"));
}

TEST(MergePatch, TurnsAnyObjectIntoAnyOther) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 1000; ++round) {
    Json target = test::randomObject(random);
    const Json wanted = test::randomObject(random);
    applyMergePatch(target, mergePatchBetween(target, wanted));
    EXPECT_EQ(target, wanted);
    EXPECT_EQ(mergePatchBetween(target, wanted), json("{}"));
  }
}

TEST(JsonPatch, EscapesKeysAndAddsMissingParentsWhole) {
  EXPECT_EQ(Json(jsonPatchBetween(json(R"({"m":{"a/b":1,"~c":2},"l":[1],"same":1})"),
                                  json(R"({"m":{"a/b":2},"l":[1,2],"same":1,"n":{"x":1}})"))),
            json(R"([{"op":"remove","path":"/m/~0c"},
                     {"op":"replace","path":"/m/a~1b","value":2},
                     {"op":"replace","path":"/l","value":[1,2]},
                     {"op":"add","path":"/n","value":{"x":1}}])"));
  EXPECT_TRUE(jsonPatchBetween(json(R"({"a":1})"), json(R"({"a":1})")).empty());
}

}  // namespace
}  // namespace muster
