#include <fmt/core.h>

#include <algorithm>

#include "api/queues.h"
#include "api/well_known.h"
#include "base/names.h"

namespace muster::api {
namespace {

Error badAnnotation(std::string_view name, std::string_view reason) {
  return {fmt::format("metadata.annotations[{}]: {}", name, reason)};
}

Result<> readRuleDuration(const ObjectMeta& metadata, const char* name, Duration least,
                          std::optional<Duration>& value) {
  if (!metadata.annotations.contains(name)) return {};
  const auto duration = parseDuration(lookup(metadata.annotations, name));
  if (!duration) return badAnnotation(name, duration.error().message);
  // A Workload stores its limit as seconds in 32 bits.
  if (*duration < least || *duration > std::chrono::seconds(INT32_MAX)) {
    return badAnnotation(name, fmt::format("must be from {} to 68 years", formatDuration(least)));
  }
  value = *duration;
  return {};
}

Result<> readAllowedClasses(const ObjectMeta& metadata, QueueRules& rules) {
  const char* name = annotations::kAllowedPriorityClasses;
  if (!metadata.annotations.contains(name)) return {};
  std::vector<std::string> classes;
  for (const std::string_view entry : splitList(lookup(metadata.annotations, name))) {
    classes.emplace_back(entry);
  }
  if (classes.empty() || !std::ranges::all_of(classes, isDnsSubdomain)) {
    return badAnnotation(name, "must list the names of priority classes, separated by commas");
  }
  rules.allowedPriorityClasses = std::move(classes);
  return {};
}

Result<> readBackfill(const ObjectMeta& metadata, QueueRules& rules) {
  const char* name = annotations::kBackfill;
  if (!metadata.annotations.contains(name)) return {};
  rules.backfill = lookup(metadata.annotations, name) == "true";
  if (rules.backfill || lookup(metadata.annotations, name) == "false") return {};
  return badAnnotation(name, R"(must be "true" or "false")");
}

}  // namespace

std::optional<Duration> QueueRules::runTimeLimit(std::optional<std::int32_t> ownSeconds) const {
  const std::optional<Duration> limit =
      ownSeconds ? Duration(std::chrono::seconds(*ownSeconds)) : defaultRunTime;
  if (!longestRunTime) return limit;
  return std::min(limit.value_or(*longestRunTime), *longestRunTime);
}

Result<QueueRules> readQueueRules(const ObjectMeta& metadata) {
  constexpr Duration kSecond = std::chrono::seconds(1);
  QueueRules rules;
  for (const Result<>& step :
       {readRuleDuration(metadata, annotations::kMinRuntime, Duration(0), rules.minRuntime),
        readRuleDuration(metadata, annotations::kDefaultRunTime, kSecond, rules.defaultRunTime),
        readRuleDuration(metadata, annotations::kLongestRunTime, kSecond, rules.longestRunTime),
        readAllowedClasses(metadata, rules), readBackfill(metadata, rules)}) {
    if (!step) return step.error();
  }
  if (rules.longestRunTime && rules.defaultRunTime > rules.longestRunTime) {
    return badAnnotation(annotations::kDefaultRunTime,
                         fmt::format("must not exceed {}", annotations::kLongestRunTime));
  }
  return rules;
}

}  // namespace muster::api
