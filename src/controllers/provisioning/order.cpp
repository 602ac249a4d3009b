#include "controllers/provisioning/order.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/patch.h"
#include "jobs/template_json.h"

namespace muster::controllers::provisioning {
namespace {

constexpr const char* kContainerLists[] = {"containers", "initContainers"};

// Pod sets that count as one, under the template of the first.
struct MergedPodSet {
  std::vector<std::string> members;
  Json podTemplate;
  std::int64_t count = 0;
};

// An autoscaler reads only requests, and a PodTemplate gets none of a pod's defaults.
void fillRequests(Json& container, const ResourceList& defaults) {
  JsonObject requests;
  for (const char* source : {"requests", "limits"}) {
    for (const auto& [name, amount] : members(at(container, "resources", source))) {
      const auto quantity = Quantity::fromJson(amount);
      requests.emplace(name, quantity ? Json(quantity->text()) : amount);
    }
  }
  for (const auto& [name, amount] : defaults) requests.emplace(name, amount.text());
  if (!requests.empty()) ensure(container, "resources", "requests") = std::move(requests);
}

Result<Json> placedTemplate(const api::PodSet& podSet, const api::PodSetAssignment& assignment,
                            const Json& stored, const jobs::FlavorLookup& flavors,
                            const ResourceList& defaultRequests) {
  jobs::Placement placement = jobs::placementOf(podSet.podTemplate);
  if (auto added = jobs::addFlavors(placement, assignment, flavors); !added) return added.error();
  Json placed = stored;
  applyMergePatch(placed, jobs::templatePatch(podSet.podTemplate, placement));
  for (const char* list : kContainerLists) {
    if (!at(placed, "spec", list).is_array()) continue;
    for (Json& container : ensure(placed, "spec", list).get_array()) {
      fillRequests(container, defaultRequests);
    }
  }
  return placed;
}

Json schedulingRequirements(const Json& podTemplate) {
  Json requirements;
  for (const char* field :
       {"resources", "nodeSelector", "tolerations", "affinity", "resourceClaims"}) {
    ensure(requirements, field) = at(podTemplate, "spec", field);
  }
  for (const char* list : kContainerLists) {
    JsonArray& requests = ensure(requirements, list).emplace_array();
    for (const Json& container : items(at(podTemplate, "spec", list))) {
      requests.push_back(at(container, "resources", "requests"));
    }
  }
  return requirements;
}

// The flavors are in the templates by now, so pod sets of different flavors stay apart.
bool canMerge(std::optional<api::PodSetMergePolicy> policy, const Json& one, const Json& other) {
  if (!policy) return false;
  if (*policy == api::PodSetMergePolicy::IdenticalPodTemplates) return one == other;
  return schedulingRequirements(one) == schedulingRequirements(other);
}

Json newObject(const api::Resource& resource, const std::string& name,
               const api::Workload& workload) {
  Json object = JsonObject{{"apiVersion", resource.apiVersion()}, {"kind", resource.kind}};
  Json& metadata = ensure(object, "metadata");
  ensure(metadata, "name") = name;
  ensure(metadata, "namespace") = workload.metadata.key.ns;
  ensure(metadata, "labels", api::provisioning::kManagedLabel) = "true";
  ensure(metadata, "annotations", kReservationMark) = reservationOf(workload);
  ensure(metadata, "ownerReferences") = api::ownedBy(api::kWorkloads, workload.metadata);
  return object;
}

Order orderFor(const Case& asked, std::vector<MergedPodSet> podSets) {
  const std::string name = requestName(asked);
  Order order{.request = newObject(api::kProvisioningRequests, name, asked.workload)};
  api::ProvisioningRequestSpec spec{.provisioningClassName = asked.config.provisioningClassName,
                                    .parameters = parametersOf(asked)};
  // Gangs of this class take turns by how much of their time is left.
  if (asked.options.timeout && spec.provisioningClassName == api::provisioning::kPlaceholderClass) {
    spec.parameters.emplace(api::provisioning::kValidUntilParameter, timeoutInSeconds(asked));
  }
  std::vector<std::string> memberLists;
  for (MergedPodSet& podSet : podSets) {
    const std::string reference = templateName(name, podSet.members.front());
    order.templates.push_back(newObject(api::kPodTemplates, reference, asked.workload));
    ensure(order.templates.back(), "template") = std::move(podSet.podTemplate);
    const auto count = static_cast<std::int32_t>(std::min<std::int64_t>(podSet.count, INT32_MAX));
    spec.podSets.push_back({{reference}, count});
    memberLists.push_back(fmt::format("{}", fmt::join(podSet.members, "+")));
  }
  ensure(order.request, "spec") = api::toJson(spec);
  ensure(order.request, "metadata", "annotations", api::provisioning::kMembersMark) =
      fmt::format("{}", fmt::join(memberLists, ","));
  return order;
}

}  // namespace

Result<Order> makeOrder(const Case& asked, const Json& stored, const jobs::FlavorLookup& flavors,
                        const ResourceList& defaultRequests) {
  const JsonArray& storedPodSets = items(at(stored, "spec", "podSets"));
  std::vector<MergedPodSet> merged;
  for (const NeededPodSet& needed : neededPodSets(asked)) {
    if (needed.index >= storedPodSets.size()) return Error{"the Workload's pod sets have changed"};
    const api::PodSet& podSet = asked.workload.spec.podSets[needed.index];
    auto placed =
        placedTemplate(podSet, *needed.assignment, at(storedPodSets[needed.index], "template"),
                       flavors, defaultRequests);
    if (!placed) return placed.error();
    auto into = std::ranges::find_if(merged, [&](const MergedPodSet& earlier) {
      return canMerge(asked.config.podSetMergePolicy, earlier.podTemplate, *placed);
    });
    if (into == merged.end()) into = merged.insert(into, {.podTemplate = *std::move(placed)});
    into->members.push_back(podSet.name);
    into->count += needed.count;
  }
  return orderFor(asked, std::move(merged));
}

Order makeFollower(const Case& asked, const api::ProvisioningRequest& request) {
  namespace names = api::provisioning;
  Order order{.request =
                  newObject(api::kProvisioningRequests, followerName(request), asked.workload)};
  api::ProvisioningRequestSpec spec{request.spec.podSets, names::kGangClass};
  spec.parameters[names::kFollowsParameter] = request.metadata.key.name;
  if (asked.options.timeout) spec.parameters[names::kValidUntilParameter] = timeoutInSeconds(asked);
  for (const auto& [key, value] : selectorFromDetails(asked, request)) {
    spec.parameters[std::string(names::kSelectorParameterPrefix) + key] = value;
  }
  ensure(order.request, "spec") = api::toJson(spec);
  ensure(order.request, "metadata", "annotations", kFollowedMark) = request.metadata.uid.text;
  return order;
}

}  // namespace muster::controllers::provisioning
