#include "lifecycle/last_eviction.h"

#include <fmt/format.h>

#include "api/well_known.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {
namespace {

// Empty if there is no `mark`.
std::string textAfter(std::string_view message, std::string_view mark, const char* ends) {
  const std::size_t found = message.find(mark);
  if (found == std::string_view::npos) return {};
  message.remove_prefix(found + mark.size());
  return std::string(message.substr(0, message.find_first_of(ends)));
}

// Kueue's message has the UID in the same place, and none of the rest.
Preemption preemptionIn(std::string_view message) {
  Preemption by{.preemptor = {textAfter(message, "(UID: ", ",)")},
                .clusterQueue = textAfter(message, ") of ClusterQueue ", ":"),
                .neighbour = textAfter(message, "; that is ", "")};
  if (!by.clusterQueue.empty()) by.reason = textAfter(message, by.clusterQueue + ": ", ";");
  return by;
}

}  // namespace

std::optional<PastEviction> lastEviction(const api::WorkloadStatus& status) {
  const api::Condition* evicted = api::findCondition(status.conditions, api::conditions::kEvicted);
  if (evicted == nullptr) return std::nullopt;
  const api::Condition* record = evicted->isTrue() ? evicted : trueCondition(status, kLastEviction);
  PastEviction past;
  if (record != nullptr) {
    past = {record->lastTransitionTime, record->reason, record->message};
  } else {
    past.message = textAfter(evicted->message, "Previously: ", "");
    if (past.message.empty()) return std::nullopt;
    if (past.message.starts_with(reasons::kPreempted)) past.reason = reasons::kPreempted;
  }
  if (past.reason == reasons::kPreempted) past.preemption = preemptionIn(past.message);
  return past;
}

void rememberEviction(Draft& draft) {
  const api::Condition* evicted = trueCondition(draft.status(), api::conditions::kEvicted);
  if (evicted == nullptr) return;
  api::Condition record = *evicted;
  record.type = kLastEviction;
  api::removeCondition(draft.status().conditions, kLastEviction);
  draft.status().conditions.push_back(std::move(record));
}

std::string describePreemption(const Preemption& by) {
  return fmt::format("Preempted for a Workload (UID: {}) of ClusterQueue {}: {}{}{}",
                     by.preemptor.text, by.clusterQueue, by.reason,
                     by.neighbour.empty() ? "" : "; that is ", by.neighbour);
}

}  // namespace muster::lifecycle
