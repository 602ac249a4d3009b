#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/key.h"
#include "base/time.h"

// GPU time as it is stored: one ConfigMap for each day in UTC on which any was held.
namespace muster::insight {

inline constexpr const char* kUsageRecordLabel = "muster.dev/usage-record";
// Stands for whatever a full record no longer tells apart.
inline constexpr const char* kOtherUsage = "(other)";
inline constexpr Duration kOneDay = std::chrono::days(1);

struct UsageKey {
  Key localQueue;
  std::string clusterQueue;
  std::string flavor;
  std::string resource;
  // Empty if it is not known.
  std::string submitter;
  std::map<std::string, std::string> labels;

  auto operator<=>(const UsageKey&) const = default;
};

// In seconds of one device.
struct UsageSums {
  double held = 0;
  // The part of `held` for which the load is known.
  double measured = 0;
  // `measured`, weighted by utilisation.
  double busy = 0;

  UsageSums& operator+=(const UsageSums& more);
  bool operator==(const UsageSums&) const = default;
};

using UsageRows = std::map<UsageKey, UsageSums>;

struct UsageDay {
  Time day;
  UsageRows rows;
};

// A record as a cache keeps it.
struct UsageRecord {
  Key key;
  Uid uid;
  ResourceVersion version;
  Time day;
  // All use before this moment is counted, and none after it. So whoever adds to the record knows
  // what is missing, whatever became of earlier writes.
  Time through;
  // A JSON array on each line.
  std::string text;
  // Seconds held, by ClusterQueue and LocalQueue.
  std::map<std::pair<std::string, Key>, double> totals;
  // If set, the record counts as complete and empty, and is never overwritten.
  std::string problem;
};

Time dayOf(Time time);
// As in 2026-03-31.
std::string formatDay(Time time);
Result<Time> parseDay(std::string_view text);

Json usageRowJson(const UsageKey& key, const UsageSums& sums);
// Adds what usageRowJson() made. False if it is anything else.
bool addUsageRow(UsageRows& rows, const Json& row);
// Adds `more`. Past the limits on a record's size, new rows lose detail, and never time.
void addWithinLimits(UsageRows& rows, const UsageRows& more);

// Never fails.
UsageRecord readUsageRecord(const Json& configMap);
// Those of one namespace, or all if `ns` is empty.
UsageRows rowsOf(const UsageRecord& record, const std::string& ns = {});
std::string usageRecordName(Time day);
Json usageConfigMap(const std::string& ns, const UsageDay& day, Time through);

}  // namespace muster::insight
