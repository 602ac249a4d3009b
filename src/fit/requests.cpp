#include "fit/requests.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::fit {
namespace {

void fillFrom(ResourceList& list, const ResourceList& defaults) {
  list.insert(defaults.begin(), defaults.end());
}

void raiseTo(ResourceList& list, const ResourceList& floors) {
  for (const auto& [name, floor] : floors) list[name] = std::max(list[name], floor);
}

// The LimitRange items of one type, in the order of their objects' names.
using LimitItems = std::vector<std::pair<std::string_view, const api::LimitRangeItem*>>;

LimitItems itemsOfType(const PodDefaults& defaults, std::string_view type) {
  LimitItems items;
  for (const auto& range : defaults.limitRanges) {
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
  PodCounter(const PodDefaults& defaults, std::string& problem)
      : defaults_(defaults),
        containerItems_(itemsOfType(defaults, "Container")),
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
    checkRange(total, itemsOfType(defaults_, "Pod"), "the pod");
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
    if (!pod.overhead.empty() || pod.runtimeClassName.empty() || !defaults_.runtimeClass) {
      return pod.overhead;
    }
    const auto runtimeClass = defaults_.runtimeClass(pod.runtimeClassName);
    return runtimeClass ? runtimeClass->overhead.podFixed : ResourceList{};
  }

  void note(const std::string& where, const std::string& resource, const Quantity& amount,
            const std::string& fault) {
    if (!problem_.empty()) return;
    problem_ = fmt::format("{} asks for {} of {}, {}", where, amount.text(), resource, fault);
  }

  const PodDefaults& defaults_;
  LimitItems containerItems_;
  std::string& problem_;
};

}  // namespace

Amount amountOf(std::string_view resource, const Quantity& quantity) {
  if (quantity.sign() <= 0) return 0;
  return resource == "cpu" ? quantity.milliValue() : quantity.wholeValue();
}

void addAll(ResourceList& list, const ResourceList& more) {
  for (const auto& [name, quantity] : more) list[name] = list[name] + quantity;
}

ResourceList podRequests(const api::PodShape& pod, const PodDefaults& defaults,
                         std::string& problem) {
  return PodCounter(defaults, problem).count(pod);
}

}  // namespace muster::fit
