#include <algorithm>

#include "api/well_known.h"
#include "dashboard/rows.h"

namespace muster::dashboard {
namespace {

Json limitJson(const std::optional<Quantity>& limit) {
  return limit ? Json(limit->approximate()) : Json();
}

double reservedOf(const std::vector<api::FlavorUsage>& usage, const std::string& flavor,
                  const std::string& resource) {
  const auto ofFlavor = std::ranges::find(usage, flavor, &api::FlavorUsage::name);
  if (ofFlavor == usage.end()) return 0;
  const auto found = std::ranges::find(ofFlavor->resources, resource, &api::ResourceUsage::name);
  return found == ofFlavor->resources.end() ? 0 : found->total.approximate();
}

// What a ClusterQueue and a Cohort have in common.
template <class Member>
JsonObject memberRow(const Member& member, const std::string& parent,
                     const std::vector<api::FlavorUsage>& usage,
                     const gpu::Accelerators& accelerators) {
  JsonArray quotas;
  for (const api::ResourceGroup& group : member.spec.resourceGroups) {
    for (const api::FlavorQuotas& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources) {
        quotas.push_back(JsonObject{{"flavor", flavor.name},
                                    {"resource", quota.name},
                                    {"accelerator", accelerators.matches(quota.name)},
                                    {"nominal", quota.nominalQuota.approximate()},
                                    {"borrowingLimit", limitJson(quota.borrowingLimit)},
                                    {"lendingLimit", limitJson(quota.lendingLimit)},
                                    {"reserved", reservedOf(usage, flavor.name, quota.name)}});
      }
    }
  }
  const auto& sharing = member.status.fairSharing;
  return {{"name", member.metadata.key.name},
          {"parent", parent},
          {"quotas", std::move(quotas)},
          {"weight", member.spec.fairSharing.weight.approximate()},
          {"share", sharing ? Json(sharing->weightedShare) : Json()}};
}

template <class Queue>
void addActivity(JsonObject& row, const Queue& queue) {
  const auto* active = api::findCondition(queue.status.conditions, api::conditions::kActive);
  row["stopped"] = queue.spec.stopPolicy != api::StopPolicy::None;
  row["trouble"] = active != nullptr && !active->isTrue() ? active->message : "";
  row["waiting"] = queue.status.pendingWorkloads;
  row["admitted"] = queue.status.admittedWorkloads;
}

}  // namespace

void putQueues(const Picture& picture, const gpu::Accelerators& accelerators, Journal& journal) {
  for (const auto& [name, queue] : picture.evidence.clusterQueues) {
    JsonObject row =
        memberRow(queue, queue.spec.cohortName, queue.status.flavorsReservation, accelerators);
    addActivity(row, queue);
    row["strict"] = queue.spec.queueingStrategy == api::QueueingStrategy::StrictFIFO;
    journal.put("clusterQueues", name, std::move(row));
  }
  for (const auto& [name, cohort] : picture.evidence.cohorts)
    journal.put("cohorts", name, memberRow(cohort, cohort.spec.parentName, {}, accelerators));
  for (const auto& [key, queue] : picture.evidence.localQueues) {
    JsonObject row{
        {"namespace", key.ns}, {"name", key.name}, {"clusterQueue", queue.spec.clusterQueue}};
    addActivity(row, queue);
    journal.put("localQueues", key.text(), std::move(row));
  }
}

}  // namespace muster::dashboard
