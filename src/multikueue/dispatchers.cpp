#include "multikueue/dispatchers.h"

#include <algorithm>

#include "api/well_known.h"
#include "lifecycle/state.h"

namespace muster::multikueue {
namespace {

// Rounds count from what the Workload stores, so a new leader carries on where the last one was.
Time firstRoundOf(const Case& given) {
  const api::WorkloadStatus& status = given.workload.status;
  Time began =
      lifecycle::trueCondition(status, api::conditions::kQuotaReserved)->lastTransitionTime;
  for (const api::AdmissionCheckState& check : status.admissionChecks) {
    if (check.name != given.check.name) began = std::max(began, check.lastTransitionTime);
  }
  return began;
}

// A worker that is lost takes no place in a round, and one that was nominated stays so.
Nominations nominateInRounds(const Case& given) {
  std::vector<std::string> order = given.clusters;
  if (!given.config.gate("MultiKueueIncrementalDispatcherRespectConfigOrder")) {
    std::ranges::sort(order);
  }
  const Time began = firstRoundOf(given);
  const std::int64_t rounds = 1 + std::max(Duration(0), given.now - began) / kRound;
  std::int64_t places = rounds * given.config.multiKueue.incrementalDispatcherConfig.stepSize;
  Nominations chosen;
  for (std::string& cluster : order) {
    const bool hasPlace = !given.sightOf(cluster)->lostSince && places-- > 0;
    if (hasPlace || std::ranges::count(given.workload.status.nominatedClusterNames, cluster) > 0) {
      chosen.clusters.push_back(std::move(cluster));
    }
  }
  if (chosen.clusters.size() < order.size()) chosen.nextRound = began + rounds * kRound;
  return chosen;
}

}  // namespace

Nominations nominate(const Case& given) {
  if (const auto& first = given.subject.follows) {
    return first->empty() ? Nominations() : Nominations{{*first}};
  }
  const std::string& dispatcher = given.config.multiKueue.dispatcherName;
  if (dispatcher == api::multikueue::kAllAtOnce) return {given.clusters};
  if (dispatcher == api::multikueue::kIncremental) return nominateInRounds(given);
  Nominations named{.clusters = given.workload.status.nominatedClusterNames, .outside = true};
  // The check's list is the administrator's word on where its jobs may go.
  std::erase_if(named.clusters, [&](const std::string& cluster) {
    return std::ranges::count(given.clusters, cluster) == 0;
  });
  return named;
}

}  // namespace muster::multikueue
