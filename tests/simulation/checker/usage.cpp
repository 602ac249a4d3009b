#include "tests/simulation/checker/usage.h"

#include <fmt/core.h>

#include <sstream>

#include "tests/simulation/checker/workloads.h"
#include "tests/simulation/world/administrator.h"

namespace muster::simulation {
namespace {

// For a change that no condition dates.
constexpr std::int64_t kUndatedSlack = 3;

std::int64_t gpusHeldBy(const Object* workload) {
  if (workload == nullptr || admissionOf(*workload).is_null() ||
      hasCondition(workload->json, "Finished"))
    return 0;
  const std::int64_t pods = std::min(admittedCount(admissionOf(*workload)), podsNeeded(*workload));
  return requestOf(*workload, "", pods)[Slot("", kGpu)] / 1000;
}

std::int64_t secondsOf(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

}  // namespace

// What is held is the sum of the times of all ends, less that of all starts.
void UsageChecker::observe(const Change& change, Time now) {
  if (!change.after->is(api::kWorkloads)) return;
  const std::int64_t before = gpusHeldBy(change.before.get());
  const std::int64_t after = change.removed ? 0 : gpusHeldBy(change.after.get());
  if (before == after) return;
  const Object& holder = before > 0 ? *change.before : *change.after;
  Count& count = counts_[{holder.meta.key.ns, std::string(asText(holder.spec("queueName")))}];
  const bool starts = admissionOf(*change.before).is_null();
  const Json& dated = conditionOf(change.after->json, starts ? "QuotaReserved" : "Finished");
  const auto stamp = parseTime(asText(at(dated, "lastTransitionTime")));
  const std::int64_t when = secondsOf(stamp ? *stamp : now);
  count.seconds += (before - after) * when;
  count.slack += std::abs(before - after) * (stamp ? secondsOf(now) - when : kUndatedSlack);
}

std::string UsageChecker::miscount(const ModelServer& server) const {
  std::map<Key, Count> counts = counts_;
  std::map<Key, std::int64_t> recorded;
  for (const ObjectPtr& record : server.all(api::kConfigMaps)) {
    std::istringstream lines{std::string(asText(at(record->json, "data", "rows")))};
    for (std::string line; std::getline(lines, line);) {
      const JsonArray row = parseJson(line)->as_array();
      const Key queue{std::string(asText(row.at(0))), std::string(asText(row.at(1)))};
      recorded[queue] += numberIn(row.at(7));
      counts[queue];
    }
  }
  for (const auto& [queue, count] : counts) {
    if (std::abs(recorded[queue] - count.seconds) <= count.slack) continue;
    return fmt::format("{} has {} recorded: {} GPU-seconds, and it held {} give or take {}",
                       queue.text(), recorded[queue] < count.seconds ? "too little" : "too much",
                       recorded[queue], count.seconds, count.slack);
  }
  return "";
}

}  // namespace muster::simulation
