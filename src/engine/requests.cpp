#include "engine/requests.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/topology_rules.h"
#include "api/well_known.h"
#include "engine/amount.h"
#include "engine/siting.h"
#include "fit/requests.h"

namespace muster::engine {
namespace {

void dropExcluded(ResourceList& requests, const std::vector<std::string>& prefixes) {
  for (auto entry = requests.begin(); entry != requests.end();) {
    const bool excluded = std::ranges::any_of(
        prefixes, [&](const std::string& prefix) { return entry->first.starts_with(prefix); });
    entry = excluded ? requests.erase(entry) : entry + 1;
  }
}

// A negative factor can cancel other outputs, but not what the pod itself requests.
ResourceList transformed(const ResourceList& requests,
                         const std::vector<api::ResourceTransformation>& rules) {
  ResourceList result = requests;
  ResourceList outputs;
  for (const api::ResourceTransformation& rule : rules) {
    const auto input = requests.find(rule.input);
    if (input == requests.end()) continue;
    const auto multiplier = requests.find(rule.multiplyBy);
    const Quantity base =
        multiplier == requests.end() ? input->second : input->second * multiplier->second;
    for (const auto& [name, factor] : rule.outputs) outputs[name] = outputs[name] + factor * base;
    if (rule.strategy == api::TransformationStrategy::Replace) result.erase(rule.input);
  }
  for (auto& [name, quantity] : outputs) quantity = std::max(quantity, Quantity{});
  fit::addAll(result, outputs);
  return result;
}

std::int32_t countLeft(const api::Workload& workload, const api::PodSet& podSet,
                       const api::Config& config) {
  const std::int32_t count = std::max(podSet.count, 0);
  const auto& reclaimable = workload.status.reclaimablePods;
  const auto done = std::ranges::find(reclaimable, podSet.name, &api::ReclaimablePod::name);
  if (done == reclaimable.end() || !config.gate("ReclaimablePods")) return count;
  return count - std::clamp(done->count, 0, count);
}

Result<> addDevices(const api::PodShape& pod, const RequestContext& context,
                    ResourceList& requests) {
  if (context.chargeDevices) return context.chargeDevices(pod, requests);
  if (pod.claimTemplates.empty()) return {};
  return Error{"resource claims are unsupported until resources.deviceClassMappings is set"};
}

std::string unsupportedIn(const api::Workload& workload) {
  if (!workload.problem.empty()) return "The Workload cannot be read: " + workload.problem;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    const auto faults = api::topologyFaultsOf(podSet, workload.spec.podSets);
    if (faults.empty()) continue;
    return fmt::format("in pod set {}, topologyRequest.{}: {}", podSet.name, faults.front().field,
                       faults.front().reason);
  }
  return {};
}

std::shared_ptr<const Siting> sitingOf(const api::Workload& workload, const api::PodSet& podSet,
                                       const RequestContext& context) {
  if (!podSet.podTemplate.shape) return nullptr;
  if (!context.placesPods && !api::asksForPlacement(podSet.topologyRequest)) return nullptr;
  Siting siting{
      .pod = fit::topology::podOf(podSet.podTemplate, workload.metadata.key.ns,
                                  {context.limitRanges, context.runtimeClass}),
      .request = podSet.topologyRequest.valueOr(api::TopologyRequest{}),
      .elastic = lookup(workload.metadata.annotations, api::annotations::kElasticJob) == "true"};
  siting.request.podIndexLabel = siting.request.subGroupIndexLabel = std::nullopt;
  siting.request.subGroupCount.reset();
  // A check that has found nodes steers the pods to them.
  for (const api::AdmissionCheckState& check : workload.status.admissionChecks) {
    for (const api::PodSetUpdate& update : check.podSetUpdates) {
      if (!workload.status.admission || update.name != podSet.name) continue;
      siting.pod.steer(update.nodeSelector, update.tolerations);
    }
  }
  return std::make_shared<const Siting>(std::move(siting));
}

}  // namespace

Demand demandOf(const api::Workload& workload, const RequestContext& context) {
  Demand demand{.problem = unsupportedIn(workload)};
  demand.unsupported = !demand.problem.empty();
  const api::ResourcesConfig& rules = context.config.resources;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    const auto& shape = podSet.podTemplate.shape;
    ResourceList perPod;
    std::string problem;
    if (shape)
      perPod = fit::podRequests(*shape, {context.limitRanges, context.runtimeClass}, problem);
    if (const auto added = shape ? addDevices(*shape, context, perPod) : Result<>();
        !added && demand.problem.empty()) {
      problem = added.error().message;
      demand.unsupported = true;
    }
    if (demand.problem.empty() && !problem.empty()) {
      demand.problem = fmt::format("in pod set {}, {}", podSet.name, problem);
    }
    dropExcluded(perPod, rules.excludeResourcePrefixes);
    if (!rules.transformations.empty()) perPod = transformed(perPod, rules.transformations);
    for (auto& [name, quantity] : perPod) quantity = quantityOf(name, amountOf(name, quantity));
    demand.podSets.push_back({podSet.name, countLeft(workload, podSet, context.config),
                              podSet.minCount, std::move(perPod), shape});
    demand.podSets.back().siting = sitingOf(workload, podSet, context);
  }
  return demand;
}

WorkloadEntry entryOf(const api::Workload& workload, Demand demand) {
  const api::WorkloadSpec& spec = workload.spec;
  return {.key = workload.metadata.key,
          .uid = workload.metadata.uid,
          .localQueue = spec.queueName,
          .priority = spec.priority.value_or(0),
          .priorityClass = spec.priorityClassRef ? spec.priorityClassRef->name : "",
          .queuedAt = workload.metadata.creationTimestamp,
          .maximumExecutionTimeSeconds = spec.maximumExecutionTimeSeconds,
          .demand = std::move(demand)};
}

std::vector<api::PodSetRequest> resourceRequests(const Demand& demand) {
  std::vector<api::PodSetRequest> requests;
  for (const PodSetDemand& podSet : demand.podSets) {
    ResourceList& total = requests.emplace_back(api::PodSetRequest{podSet.name}).resources;
    for (const auto& [name, quantity] : podSet.perPod) {
      total[name] = quantityOf(name, amountOf(name, quantity) * podSet.count);
    }
  }
  return requests;
}

}  // namespace muster::engine
