#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "insight/usage/record.h"

namespace muster::insight {

// Each is one of usageDimensions(), or `label:KEY`.
using Grouping = std::vector<std::string>;

// namespace, queue, clusterqueue, flavor, submitter, day and month.
const std::vector<std::string>& usageDimensions();
// Fails for an unknown or repeated word. A queue's name means nothing without its namespace, so
// that is put before it.
Result<Grouping> readGrouping(std::span<const std::string> words);

// For an hour that is held, by flavor, else by resource, else under the empty name.
using Prices = std::map<std::string, double, std::less<>>;
// Each is NAME=PRICE, or PRICE alone.
Result<Prices> readPrices(std::span<const std::string> words);

// Different resources are never added together.
struct UsageLine {
  // In the order of the grouping.
  std::vector<std::string> group;
  std::string resource;
  UsageSums sums;
  // Absent unless all of it has a price.
  std::optional<double> cost;
};

// Sorted by group.
std::vector<UsageLine> summarize(std::span<const UsageDay> days, const Grouping& by,
                                 const Prices& prices = {});
// With a member for each dimension, then resource, heldHours, measuredHours, busyHours and cost.
Json usageLineJson(const UsageLine& line, const Grouping& by);
// To a millionth.
double hoursOf(double seconds);

}  // namespace muster::insight
