#include "controllers/workloads/demand.h"

#include "engine/requests.h"
#include "lifecycle/skipped_flavors.h"

namespace muster::controllers {

engine::Demand demandIn(const Cluster& cluster, const api::Config& config,
                        const api::Workload& workload) {
  engine::RequestContext rules{.config = config, .placesPods = cluster.placesPods()};
  rules.runtimeClass = [&](const std::string& name) {
    return cluster.runtimeClasses.find({"", name});
  };
  if (cluster.devices) {
    rules.chargeDevices = [&](const api::PodShape& pod, ResourceList& requests) {
      return cluster.devices->charge(workload.metadata.key.ns, pod, requests);
    };
  }
  cluster.limitRanges.forEachIn(workload.metadata.key.ns,
                                [&](const std::shared_ptr<const api::LimitRange>& range) {
                                  rules.limitRanges.push_back(range);
                                });
  engine::Demand demand = engine::demandOf(workload, rules);
  for (const auto& skip : lifecycle::skippedFlavors(workload.status)) {
    for (auto& podSet : demand.podSets) podSet.skippedFlavors.push_back(skip.first);
  }
  return demand;
}

}  // namespace muster::controllers
