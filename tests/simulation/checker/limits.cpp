#include "tests/simulation/checker/limits.h"

#include "api/well_known.h"
#include "tests/simulation/checker/workloads.h"

namespace muster::simulation {

std::optional<Duration> limitOf(const Object& workload, const Object* queue) {
  using std::chrono::seconds;
  const seconds used(numberIn(workload.status("accumulatedPastExecutionTimeSeconds")));
  if (const auto own = asInteger(workload.spec("maximumExecutionTimeSeconds"))) {
    return seconds(*own) - used;
  }
  if (queue == nullptr) return std::nullopt;
  const std::string_view usual = lookup(queue->meta.annotations, api::annotations::kDefaultRunTime);
  if (usual.empty()) return std::nullopt;
  return *parseDuration(usual) - used;
}

Time endOf(const ModelServer& server, const Object& holder) {
  const ObjectPtr queue = server.find(
      api::kClusterQueues, {"", std::string(asText(at(admissionOf(holder), "clusterQueue")))});
  const std::optional<Duration> limit = limitOf(holder, queue.get());
  if (!limit || !hasCondition(holder.json, "Admitted")) return Time::max();
  return *parseTime(asText(at(conditionOf(holder.json, "Admitted"), "lastTransitionTime"))) +
         *limit;
}

std::optional<Time> reservedStartOf(const Object& workload) {
  constexpr std::string_view kWords = "a start reserved for ";
  std::string_view why = asText(at(conditionOf(workload.json, "QuotaReserved"), "message"));
  const std::size_t place = why.find(kWords);
  if (place == std::string_view::npos) return std::nullopt;
  why.remove_prefix(place + kWords.size());
  return *parseTime(why.substr(0, why.find(';')));
}

}  // namespace muster::simulation
