#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "api/machines.h"
#include "base/yaml.h"

namespace muster::api {
namespace {

using RankedPatterns = std::vector<std::pair<std::int32_t, std::shared_ptr<const RE2>>>;

Result<RankedPatterns> parseRankedPatterns(std::string_view text) {
  const auto documents = parseYaml(text);
  if (!documents) return documents.error();
  const Error malformed{"must map whole numbers to lists of patterns, such as 10: [\".*spot.*\"]"};
  if (documents->size() != 1 || !documents->front().value.is_object()) return malformed;
  RankedPatterns ranked;
  for (const auto& entry : documents->front().value.get_object()) {
    const std::string_view number = entry.key();
    std::int32_t priority = 0;
    const auto [end, failure] = std::from_chars(number.begin(), number.end(), priority);
    if (failure != std::errc() || end != number.end() || !entry.value().is_array())
      return malformed;
    for (const Json& item : entry.value().get_array()) {
      if (!item.is_string()) return malformed;
      auto pattern = std::make_shared<const RE2>(std::string(asText(item)), RE2::Quiet);
      if (!pattern->ok()) return Error{fmt::format("has a bad pattern: {}", pattern->error())};
      ranked.emplace_back(priority, std::move(pattern));
    }
  }
  return ranked;
}

}  // namespace

GroupPriorities readGroupPriorities(const Json& configMap) {
  GroupPriorities priorities{.metadata = readMetadata(configMap)};
  const auto parsed = parseRankedPatterns(asText(at(configMap, "data", "priorities")));
  if (!parsed) priorities.problem = "data.priorities " + parsed.error().message;
  priorities.of = [ranked = parsed ? *parsed : RankedPatterns()](const std::string& name) {
    std::optional<std::int32_t> highest;
    for (const auto& [priority, pattern] : ranked) {
      if (priority > highest && RE2::PartialMatch(name, *pattern)) highest = priority;
    }
    return highest;
  };
  return priorities;
}

}  // namespace muster::api
