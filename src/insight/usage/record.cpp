#include "insight/usage/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/meta.h"
#include "base/scan.h"

namespace muster::insight {
namespace {

constexpr std::string_view kRecordPrefix = "muster-usage-";
constexpr const char* kRecordFormat = "1";
constexpr double kMillisecondsPerSecond = 1000;
// No namespace can use up the room for detail by itself.
constexpr int kMostDetailedRows = 500;
// Past each, a new row loses its submitter and labels, its LocalQueue's name, and its namespace.
constexpr std::size_t kBytesWithDetail = 200'000;
constexpr std::size_t kBytesWithQueues = 400'000;
constexpr std::size_t kBytesWithNamespaces = 500'000;

std::string usageLine(const UsageKey& key, const UsageSums& sums) {
  return serialize(usageRowJson(key, sums)) + "\n";
}

// False at the first line that is no row.
bool addUsageLines(UsageRows& rows, std::string_view text, std::string_view prefix) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty() || !line.starts_with(prefix)) continue;
    const auto row = parseJson(line);
    if (!row || !addUsageRow(rows, *row)) return false;
  }
  return true;
}

Result<> readRecordData(const Json& data, UsageRecord& record) {
  if (const std::string_view format = asText(at(data, "version")); format != kRecordFormat) {
    return Error{fmt::format("its format is {}, and this muster knows only {}",
                             quoteExcerpt(format), kRecordFormat)};
  }
  const auto through = parseTime(asText(at(data, "through")));
  if (!through || *through < record.day || *through > record.day + kOneDay) {
    return Error{"`through` is not a time of its day"};
  }
  UsageRows rows;
  if (!addUsageLines(rows, asText(at(data, "rows")), ""))
    return Error{"a line of `rows` is damaged"};
  record.through = *through;
  record.text = asText(at(data, "rows"));
  for (const auto& [key, sums] : rows)
    record.totals[{key.clusterQueue, key.localQueue}] += sums.held;
  return {};
}

}  // namespace

UsageSums& UsageSums::operator+=(const UsageSums& more) {
  held += more.held;
  measured += more.measured;
  busy += more.busy;
  return *this;
}

Time dayOf(Time time) {
  return std::chrono::floor<std::chrono::days>(time);
}

std::string formatDay(Time time) {
  return formatTime(time).substr(0, std::string_view("2026-03-31").size());
}

Result<Time> parseDay(std::string_view text) {
  auto day = parseTime(std::string(text) + "T00:00:00Z");
  if (day && formatDay(*day) == text) return day;
  return Error{fmt::format("{} is not a day such as 2026-03-31", quoteExcerpt(text))};
}

Json usageRowJson(const UsageKey& key, const UsageSums& sums) {
  JsonArray row;
  for (const std::string* text : {&key.localQueue.ns.str(), &key.localQueue.name.str(),
                                  &key.clusterQueue, &key.flavor, &key.resource, &key.submitter}) {
    row.emplace_back(*text);
  }
  row.push_back(toJson(StringMap(key.labels.begin(), key.labels.end())));
  // A record can be written every second, so whole seconds would round a light load away.
  for (const double amount : {sums.held, sums.measured, sums.busy * kMillisecondsPerSecond}) {
    row.emplace_back(static_cast<std::int64_t>(std::llround(amount)));
  }
  return row;
}

bool addUsageRow(UsageRows& rows, const Json& row) {
  const JsonArray& cells = items(row);
  if (cells.size() != 10) return false;
  const auto text = [&](std::size_t index) { return std::string(asText(cells[index])); };
  const auto amount = [&](std::size_t index) {
    return static_cast<double>(asInteger(cells[index]).value_or(-1));
  };
  const UsageSums sums{amount(7), amount(8), amount(9) / kMillisecondsPerSecond};
  if (std::min({sums.held, sums.measured, sums.busy}) < 0) return false;
  const StringMap labels = asStringMap(cells[6]);
  rows[{{text(0), text(1)}, text(2), text(3), text(4), text(5), {labels.begin(), labels.end()}}] +=
      sums;
  return true;
}

void addWithinLimits(UsageRows& rows, const UsageRows& more) {
  std::size_t bytes = 0;
  std::map<std::string, int> rowsByNamespace;
  const auto count = [&](const UsageKey& key, const UsageSums& sums) {
    bytes += usageLine(key, sums).size();
    ++rowsByNamespace[key.localQueue.ns];
  };
  for (const auto& [key, sums] : rows) count(key, sums);
  for (const auto& [wanted, sums] : more) {
    UsageKey key = wanted;
    if (!rows.contains(key) &&
        (bytes > kBytesWithDetail || rowsByNamespace[key.localQueue.ns] >= kMostDetailedRows)) {
      key.submitter = kOtherUsage;
      key.labels.clear();
    }
    if (!rows.contains(key) && bytes > kBytesWithQueues) key.localQueue.name = kOtherUsage;
    if (!rows.contains(key) && bytes > kBytesWithNamespaces) key.localQueue.ns = kOtherUsage;
    if (!rows.contains(key)) count(key, sums);
    rows[key] += sums;
  }
}

UsageRecord readUsageRecord(const Json& configMap) {
  const api::ObjectMeta meta = api::readMetadata(configMap);
  UsageRecord record{.key = meta.key, .uid = meta.uid, .version = meta.resourceVersion};
  std::string_view name = meta.key.name;
  const auto day = parseDay(takePrefix(name, kRecordPrefix) ? name : "");
  if (!day) {
    record.problem = "its name is not that of a day's record";
    return record;
  }
  record.day = *day;
  record.through = *day + kOneDay;
  if (auto read = readRecordData(at(configMap, "data"), record); !read)
    record.problem = read.error().message;
  return record;
}

UsageRows rowsOf(const UsageRecord& record, const std::string& ns) {
  UsageRows rows;
  addUsageLines(rows, record.text, ns.empty() ? "" : "[" + serialize(Json(ns)) + ",");
  return rows;
}

std::string usageRecordName(Time day) {
  return std::string(kRecordPrefix) + formatDay(day);
}

Json usageConfigMap(const std::string& ns, const UsageDay& day, Time through) {
  std::string text;
  for (const auto& [key, sums] : day.rows) text += usageLine(key, sums);
  Json map = JsonObject{{"apiVersion", "v1"}, {"kind", "ConfigMap"}};
  ensure(map, "metadata") = JsonObject{{"namespace", ns}, {"name", usageRecordName(day.day)}};
  ensure(map, "metadata", "labels", kUsageRecordLabel) = "true";
  ensure(map, "data") =
      JsonObject{{"version", kRecordFormat}, {"through", formatTime(through)}, {"rows", text}};
  return map;
}

}  // namespace muster::insight
