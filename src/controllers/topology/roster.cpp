#include "controllers/topology/roster.h"

#include <algorithm>

#include "jobs/gated/marks.h"
#include "lifecycle/counts.h"

namespace muster::controllers {
namespace {

void enrol(Roster& roster, const std::vector<WatchedPodPtr>& pods,
           const std::vector<fit::topology::Outage>& outages) {
  // Those that have a node keep their place if there are too many.
  for (const bool bound : {true, false}) {
    for (const WatchedPodPtr& pod : pods) {
      if (!pod->details || pod->terminal || pod->metadata.deletionTimestamp) continue;
      const PodDetails& details = *pod->details;
      if (details.podSet != roster.podSet->name || details.node.empty() == bound) continue;
      if (details.hasGate(jobs::gated::kTopologyGate)) {
        roster.gated.push_back(pod);
        continue;
      }
      if (!roster.board.isPin(details.nodeSelector)) continue;
      const bool onFailedNode =
          std::ranges::count(outages, lookup(details.nodeSelector, api::kHostnameLabel),
                             &fit::topology::Outage::hostname) > 0;
      const bool hasPlace = (bound || !onFailedNode) && roster.board.occupy(details.nodeSelector);
      if (!bound && !hasPlace) roster.stranded.push_back(pod);
    }
  }
}

}  // namespace

std::vector<Roster> rostersOf(const Context& context, const api::Workload& workload) {
  const Key& key = workload.metadata.key;
  const api::Admission& admission = *workload.status.admission;
  const std::vector<WatchedPodPtr> pods = context.cluster.podsUnder(key);
  const std::vector<fit::topology::Outage> all = context.engine.outagesOf(key, admission);
  std::vector<Roster> rosters;
  for (const api::PodSetAssignment& assignment : admission.podSetAssignments) {
    const auto podSet =
        std::ranges::find(workload.spec.podSets, assignment.name, &api::PodSet::name);
    if (!assignment.topologyAssignment || podSet == workload.spec.podSets.end()) continue;
    std::vector<fit::topology::Outage> outages = all;
    std::erase_if(outages, [&](const auto& outage) { return outage.podSet != podSet->name; });
    const std::int32_t needed =
        podSet->count - lifecycle::reclaimableIn(workload.status.reclaimablePods, podSet->name);
    rosters.push_back({&*podSet, {*assignment.topologyAssignment, needed, outages}});
    enrol(rosters.back(), pods, outages);
  }
  return rosters;
}

}  // namespace muster::controllers
