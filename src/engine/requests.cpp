#include "engine/requests.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/amount.h"

namespace muster::engine {
namespace {

void fillFrom(ResourceList& list, const ResourceList& defaults) {
  list.insert(defaults.begin(), defaults.end());
}

void addAll(ResourceList& list, const ResourceList& more) {
  for (const auto& [name, quantity] : more) list[name] = list[name] + quantity;
}

void raiseTo(ResourceList& list, const ResourceList& floors) {
  for (const auto& [name, floor] : floors) list[name] = std::max(list[name], floor);
}

// The LimitRange items of one type, in the order of their objects' names.
using LimitItems = std::vector<std::pair<std::string_view, const api::LimitRangeItem*>>;

LimitItems itemsOfType(const RequestContext& context, std::string_view type) {
  LimitItems items;
  for (const auto& range : context.limitRanges) {
    for (const api::LimitRangeItem& item : range->spec.limits) {
      if (item.type == type) items.emplace_back(range->metadata.key.name, &item);
    }
  }
  std::ranges::stable_sort(items, {}, &LimitItems::value_type::first);
  return items;
}

// Counts one pod, and notes the first reason for which the API server would refuse it.
class PodCounter {
 public:
  PodCounter(const RequestContext& context, const std::string& podSet, std::string& problem)
      : context_(context),
        containerItems_(itemsOfType(context, "Container")),
        podSet_(podSet),
        problem_(problem) {}

  ResourceList count(const api::PodShape& pod) {
    ResourceList total;
    ResourceList initPeak;
    for (std::size_t i = 0; i < pod.initContainers.size(); ++i) {
      ResourceList requests = countContainer(pod.initContainers[i], "initContainers", i);
      // So far the total holds only the sidecars that start before this one.
      if (pod.initContainers[i].sidecar) {
        addAll(total, requests);
      } else {
        addAll(requests, total);
        raiseTo(initPeak, requests);
      }
    }
    for (std::size_t i = 0; i < pod.containers.size(); ++i) {
      addAll(total, countContainer(pod.containers[i], "containers", i));
    }
    raiseTo(total, initPeak);
    for (const auto& [name, quantity] : settle(pod.resources, "the pod").requests) {
      if (name == "cpu" || name == "memory" || name.starts_with("hugepages-"))
        total[name] = quantity;
    }
    addAll(total, overheadOf(pod));
    checkRange(total, itemsOfType(context_, "Pod"), "the pod");
    return total;
  }

 private:
  ResourceList countContainer(const api::ContainerShape& container, const char* list,
                              std::size_t i) {
    const std::string where = fmt::format("{}[{}]", list, i);
    api::ResourceRequirements resources = container.resources;
    for (const auto& [range, item] : containerItems_) {
      fillFrom(resources.limits, item->defaultLimit);
      fillFrom(resources.requests, item->defaultRequest);
    }
    resources = settle(std::move(resources), where);
    checkRange(resources.requests, containerItems_, where);
    checkRange(resources.limits, containerItems_, "the limit of " + where);
    return std::move(resources.requests);
  }

  api::ResourceRequirements settle(api::ResourceRequirements resources, const std::string& where) {
    fillFrom(resources.requests, resources.limits);
    for (const auto& [name, request] : resources.requests) {
      const auto limit = resources.limits.find(name);
      if (request.sign() < 0) {
        note(where, name, request, "which is negative");
      } else if (limit != resources.limits.end() && request > limit->second) {
        note(where, name, request,
             "and requests must not exceed its limits: " + limit->second.text());
      }
    }
    return resources;
  }

  void checkRange(const ResourceList& amounts, const LimitItems& items, const std::string& where) {
    for (const auto& [range, item] : items) {
      for (const auto& [name, amount] : amounts) {
        if (const auto max = item->max.find(name); max != item->max.end() && amount > max->second) {
          note(where, name, amount,
               fmt::format("above the max of {} in LimitRange {}", max->second.text(), range));
        }
        if (const auto min = item->min.find(name); min != item->min.end() && amount < min->second) {
          note(where, name, amount,
               fmt::format("below the min of {} in LimitRange {}", min->second.text(), range));
        }
      }
    }
  }

  ResourceList overheadOf(const api::PodShape& pod) const {
    if (!pod.overhead.empty() || pod.runtimeClassName.empty() || !context_.runtimeClass) {
      return pod.overhead;
    }
    const auto runtimeClass = context_.runtimeClass(pod.runtimeClassName);
    return runtimeClass ? runtimeClass->overhead.podFixed : ResourceList{};
  }

  void note(const std::string& where, const std::string& resource, const Quantity& amount,
            const std::string& fault) {
    if (!problem_.empty()) return;
    problem_ = fmt::format("in pod set {}, {} asks for {} of {}, {}", podSet_, where, amount.text(),
                           resource, fault);
  }

  const RequestContext& context_;
  LimitItems containerItems_;
  const std::string& podSet_;
  std::string& problem_;
};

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
  addAll(result, outputs);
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

// Kueue also stores a request that names only index labels, which asks for no placement.
bool asksForPlacement(const std::optional<api::TopologyRequest>& request) {
  return request &&
         (request->required || request->preferred || request->unconstrained.value_or(false) ||
          request->podSetSliceRequiredTopology ||
          !request->podsetSliceRequiredTopologyConstraints.empty());
}

std::string unsupportedIn(const api::Workload& workload) {
  if (!workload.problem.empty()) return "The Workload cannot be read: " + workload.problem;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    if (podSet.podTemplate.shape && podSet.podTemplate.shape->hasResourceClaims) {
      return fmt::format(
          "pod set {} uses resource claims, which are unsupported; request devices "
          "as resources, such as nvidia.com/gpu",
          podSet.name);
    }
    if (asksForPlacement(podSet.topologyRequest)) {
      return fmt::format(
          "pod set {} asks for topology-aware placement, which is unsupported; "
          "remove its topology request",
          podSet.name);
    }
  }
  return {};
}

}  // namespace

Demand demandOf(const api::Workload& workload, const RequestContext& context) {
  Demand demand{.problem = unsupportedIn(workload)};
  demand.unsupported = !demand.problem.empty();
  const api::ResourcesConfig& rules = context.config.resources;
  for (const api::PodSet& podSet : workload.spec.podSets) {
    const auto& shape = podSet.podTemplate.shape;
    ResourceList perPod;
    if (shape) perPod = PodCounter(context, podSet.name, demand.problem).count(*shape);
    dropExcluded(perPod, rules.excludeResourcePrefixes);
    if (!rules.transformations.empty()) perPod = transformed(perPod, rules.transformations);
    for (auto& [name, quantity] : perPod) quantity = quantityOf(name, amountOf(name, quantity));
    demand.podSets.push_back({podSet.name, countLeft(workload, podSet, context.config),
                              podSet.minCount, std::move(perPod), shape});
  }
  return demand;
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
