#include "rules/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "promql/text.h"

namespace muster::rules {
namespace {

// The names can stand in a query several times, and proxies commonly allow 8 KiB for a URL.
constexpr std::size_t kLongestBatch = 1200;

bool isPlain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_.:@").find(c) != std::string_view::npos;
  });
}

Result<std::string> queryOfBatch(const Template& query, const Asked& asked,
                                 std::span<const std::string> names) {
  auto matchers = promql::matchersOf(asked.seriesSelector);
  if (!matchers) return matchers.error();
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [label, value] : asked.seriesSelector.matchLabels) values[label] = {value};
  for (const Requirement& each : asked.seriesSelector.matchExpressions)
    values[each.key] = each.values;

  // These come last, so that a selector cannot replace them.
  const Source& source = asked.source;
  if (!source.nsLabel.empty()) {
    matchers->push_back({source.nsLabel, "=", asked.ns});
    values[source.nsLabel] = {asked.ns};
  }
  std::vector<std::string> groupBy;
  if (!source.label.empty()) {
    matchers->push_back(promql::oneOf(source.label, names));
    values[source.label].assign(names.begin(), names.end());
    groupBy.push_back(source.label);
  }
  if (!asked.containerLabel.empty()) groupBy.push_back(asked.containerLabel);

  Json data = JsonObject{{"Series", source.series},
                         {"LabelMatchers", promql::join(*matchers)},
                         {"GroupBy", fmt::to_string(fmt::join(groupBy, ","))},
                         {"GroupBySlice", JsonArray(groupBy.begin(), groupBy.end())}};
  for (const auto& [label, texts] : values) {
    if (!std::ranges::all_of(texts, isPlain)) {
      return Error{fmt::format("a value for {} is not a plain name", label)};
    }
    ensure(data, "LabelValuesByName", label) = fmt::to_string(fmt::join(texts, "|"));
  }
  return query.render(data);
}

}  // namespace

Result<std::vector<std::string>> queriesFor(const Template& query, const Asked& asked) {
  std::vector<std::string> queries;
  std::span<const std::string> rest(asked.names);
  while (!rest.empty() || (asked.source.label.empty() && queries.empty())) {
    std::size_t count = 0;
    for (std::size_t length = 0; count < rest.size() && length < kLongestBatch; ++count) {
      length += rest[count].size() + 3;
    }
    auto text = queryOfBatch(query, asked, rest.first(count));
    if (!text) return text.error();
    queries.push_back(*std::move(text));
    rest = rest.subspan(count);
  }
  return queries;
}

}  // namespace muster::rules
