#include "insight/usage/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/names.h"
#include "base/scan.h"

namespace muster::insight {
namespace {

constexpr std::string_view kByLabel = "label:";

std::string groupOf(std::string_view dimension, const UsageKey& key, Time day) {
  if (takePrefix(dimension, kByLabel)) {
    const auto found = key.labels.find(std::string(dimension));
    if (found != key.labels.end()) return found->second;
    return key.submitter == kOtherUsage ? kOtherUsage : "";
  }
  if (dimension == "namespace") return key.localQueue.ns;
  if (dimension == "queue") return key.localQueue.name;
  if (dimension == "clusterqueue") return key.clusterQueue;
  if (dimension == "flavor") return key.flavor;
  if (dimension == "submitter") return key.submitter;
  const std::string date = formatDay(day);
  return dimension == "day" ? date : date.substr(0, date.rfind('-'));
}

std::optional<double> priceOf(const UsageKey& key, const Prices& prices) {
  for (const std::string& name : {key.flavor, key.resource, std::string()}) {
    if (const auto found = prices.find(name); found != prices.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace

const std::vector<std::string>& usageDimensions() {
  static const std::vector<std::string> kAll{"namespace", "queue", "clusterqueue", "flavor",
                                             "submitter", "day",   "month"};
  return kAll;
}

Result<Grouping> readGrouping(std::span<const std::string> words) {
  Grouping by;
  for (const std::string& word : words) {
    std::string_view label = word;
    if (std::ranges::count(usageDimensions(), word) == 0 &&
        !(takePrefix(label, kByLabel) && isQualifiedName(label))) {
      return Error{fmt::format("usage cannot be grouped by {}; use {} or label:KEY",
                               quoteExcerpt(word), fmt::join(usageDimensions(), ", "))};
    }
    if (std::ranges::count(by, word) > 0) return Error{word + " is given twice"};
    if (word == "queue" && std::ranges::count(words, "namespace") == 0)
      by.emplace_back("namespace");
    by.push_back(word);
  }
  return by;
}

Result<Prices> readPrices(std::span<const std::string> words) {
  Prices prices;
  for (const std::string_view word : words) {
    const std::size_t equals = word.find('=');
    const bool named = equals != std::string_view::npos;
    const std::string_view number = word.substr(named ? equals + 1 : 0);
    double price = -1;
    const auto [end, fault] = std::from_chars(number.begin(), number.end(), price);
    if (fault != std::errc() || end != number.end() || !(price >= 0 && price <= 1e9)) {
      return Error{
          fmt::format("{} is no price; give FLAVOR=2.5, RESOURCE=2.5 or 2.5, with a decimal point",
                      quoteExcerpt(word))};
    }
    if (!prices.emplace(word.substr(0, named ? equals : 0), price).second) {
      return Error{quoteExcerpt(word) + " prices the same thing a second time"};
    }
  }
  return prices;
}

std::vector<UsageLine> summarize(std::span<const UsageDay> days, const Grouping& by,
                                 const Prices& prices) {
  std::map<std::pair<std::vector<std::string>, std::string>, UsageLine> lines;
  for (const UsageDay& day : days) {
    for (const auto& [key, sums] : day.rows) {
      UsageLine fresh{.resource = key.resource, .cost = 0};
      for (const std::string& dimension : by)
        fresh.group.push_back(groupOf(dimension, key, day.day));
      UsageLine& line = lines.try_emplace({fresh.group, fresh.resource}, fresh).first->second;
      line.sums += sums;
      const auto price = priceOf(key, prices);
      line.cost =
          price && line.cost ? std::optional(*line.cost + *price * sums.held / 3600) : std::nullopt;
    }
  }
  std::vector<UsageLine> sorted;
  sorted.reserve(lines.size());
  for (auto& entry : lines) sorted.push_back(std::move(entry.second));
  return sorted;
}

Json usageLineJson(const UsageLine& line, const Grouping& by) {
  JsonObject object;
  for (std::size_t index = 0; index < by.size(); ++index) object[by[index]] = line.group[index];
  object["resource"] = line.resource;
  object["heldHours"] = hoursOf(line.sums.held);
  object["measuredHours"] = hoursOf(line.sums.measured);
  object["busyHours"] = line.sums.measured > 0 ? Json(hoursOf(line.sums.busy)) : Json();
  object["cost"] = line.cost ? Json(std::round(*line.cost * 1e4) / 1e4) : Json();
  return object;
}

double hoursOf(double seconds) {
  return std::round(seconds / 3600 * 1e6) / 1e6;
}

}  // namespace muster::insight
