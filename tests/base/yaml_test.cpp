#include "base/yaml.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/base/random_json.h"
#include "tests/support/json_literal.h"

namespace muster {
namespace {

using testing::HasSubstr;
using testing::Pair;

// The documents as a list, or the error as a string.
Json documentsOf(std::string_view text, bool strict = false) {
  const auto documents = parseYaml(text, strict);
  if (!documents) return Json(documents.error().message);
  JsonArray values;
  for (const YamlDocument& document : *documents) values.push_back(document.value);
  return values;
}

TEST(Yaml, ResolvesScalarsAsKubectlDoes) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"[y, Yes, ON, n, off, FALSE, yEs]", R"([true,true,true,false,false,false,"yEs"])"},
      {"[~, null, 'null', \"1\", !!str 1, !!int '1']", R"([null,null,"null","1","1",1])"},
      {"[010, 0x10, 0b11, 0o7, 1_000, -0x1, +5]", "[8,16,3,7,1000,-1,5]"},
      {"[1e3, 08, .5, -1.5, 1.]", "[1000,8,0.5,-1.5,1]"},
      {"[18446744073709551615, -9223372036854775808]",
       "[18446744073709551615,-9223372036854775808]"},
      {"[2025-01-01, 1:30, 1.2.3, 500m, 1e, 0x, _1, inf]",
       R"(["2025-01-01","1:30","1.2.3","500m","1e","0x","_1","inf"])"},
      {"{on: 1, 010: 2, 1.5: 3, a: , '<<': 4}", R"({"true":1,"8":2,"1.5":3,"a":null,"<<":4})"},
      {"a: !!binary aGk=\nb: |\n  1\n", R"({"a":"hi","b":"1\n"})"},
      {"[&x {a: 1}, *x]", R"([{"a":1},{"a":1}])"},
      {"[&x {a: 1, b: 1}, {<<: *x, b: 2}]", R"([{"a":1,"b":1},{"a":1,"b":2}])"},
      {"{a: 0, <<: [{a: 1}, {a: 2, b: 2}]}", R"({"a":1,"b":2})"},
      {"{a: 1, a: 2}", R"({"a":2})"},
  };
  for (const auto& [text, json] : rows) {
    EXPECT_EQ(documentsOf(text), test::json(fmt::format("[{}]", json))) << text;
  }
}

TEST(Yaml, EveryEncodingOfAFileReadsAlike) {
  const auto utf16 = [](std::u16string_view text, int firstShift) {
    std::string bytes;
    for (const char16_t unit : text) {
      bytes += {static_cast<char>(unit >> firstShift), static_cast<char>(unit >> (8 - firstShift))};
    }
    return bytes;
  };
  const std::string files[] = {
      "a: \U0001F600\n---\nb: 1",
      "---\n# nothing\n---\r\na: \U0001F600\r\n---\r\nb: 1\r\n---\r\n",
      "\uFEFFa: \U0001F600\n---\n\uFEFFb: 1\n",
      "\t{\n\t\"a\":\t\"\\ud83d\\ude00\"\n}\n{\"b\":1}",
      utf16(u"\uFEFFa: \U0001F600\r\n---\r\nb: 1", 0),
      utf16(u"\uFEFF{\"a\": \"\U0001F600\"} {\"b\": 1}", 8),
  };
  for (const std::string& file : files) {
    EXPECT_EQ(documentsOf(file), test::json("[{\"a\":\"\U0001F600\"},{\"b\":1}]")) << file;
  }
  EXPECT_EQ(documentsOf(""), test::json("[]"));
}

TEST(Yaml, KnowsTheLineOfEachMemberAndItem) {
  for (const char* text :
       {"# c\na:\n  b:\n  - 1\n  - c: 2\n", "\n{\"a\":\n{\"b\":[\n1,\n{\"c\":2}]}}"}) {
    EXPECT_THAT(parseYaml(text)->front().lines,
                testing::ElementsAre(Pair("", 2), Pair("a", 2), Pair("a.b", 3), Pair("a.b[0]", 4),
                                     Pair("a.b[1]", 5), Pair("a.b[1].c", 5)));
  }
}

TEST(Yaml, AnErrorNamesTheLineAndTheCause) {
  std::string laughs = "a0: &a0 {}\n";
  std::string merges = laughs;
  std::string chain = laughs;
  for (int level = 1; level < 300; ++level) {
    laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", level, level - 1);
    merges += fmt::format("a{0}: &a{0} {{<<: [*a{1}, *a{1}, *a{1}]}}\n", level, level - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", level, level - 1);
  }
  const std::pair<std::string, std::string> rows[] = {
      {"a: 1\n b: 2", "line 2: mapping values are not allowed"},
      {"a: 1\nb: \xff", "line 2: invalid leading UTF-8"},
      {"a: 1\na: 2", "line 2: the key \"a\" is given twice"},
      {"{\"a\": 1,\n\"a\": 2}", "line 2: the key \"a\" is given twice"},
      {"a: &x 1\n---\nb: *x", "line 3: no anchor named \"x\""},
      {"a: &x [*x]", "contains itself"},
      {"<<: 1", "takes a mapping"},
      {"[1]: 2", "a key must be a string"},
      {"a: .inf", "not a finite number"},
      {"\xFF\xFE-", "UTF-16"},
      {std::string(100'000, '['), "nested more than 256"},
      {chain, "nested more than 256"},
      {laughs, "expands too far"},
      {merges, "expands too far"},
  };
  for (const auto& [text, message] : rows) {
    EXPECT_THAT(std::string(asText(documentsOf(text, true))), HasSubstr(message));
  }
}

TEST(Yaml, WritesBlocksAndQuotesLookalikes) {
  EXPECT_EQ(
      toYaml(test::json(
          R"({"a":[{"b":"on","c":"1"},"500m","2025-01-01"],"d":{},"e":"x\ny\n","f":null})")),
      "a:\n- b: \"on\"\n  c: \"1\"\n- 500m\n- \"2025-01-01\"\nd: {}\ne: |\n  x\n  y\nf: null\n");
}

TEST(Yaml, ReadsBackWhatItWrites) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 1000; ++round) {
    Json value = test::randomObject(random);
    const JsonArray expected(1, value);
    EXPECT_EQ(documentsOf(toYaml(value), true), expected) << toYaml(value);
    EXPECT_EQ(documentsOf(muster::serialize(value), true), expected);
  }
  const Json bytes("\xff\xfe");
  EXPECT_EQ(parseYaml(toYaml(bytes))->front().value, bytes);
  EXPECT_EQ(toYaml(JsonArray{1e17, -0.0, 1e19, 0.5}),
            "- 100000000000000000\n- 0\n- 1e+19\n- 0.5\n");
}

}  // namespace
}  // namespace muster
