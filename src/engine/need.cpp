#include "engine/need.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/siting.h"
#include "fit/placement.h"

namespace muster::engine {
namespace {

constexpr std::string_view kPodsResource = "pods";

Need::Part partOf(const PodSetDemand& podSet, std::size_t index, const Group& group,
                  const Groups& groups) {
  Need::Part part{.podSet = index, .group = &group, .count = std::max(podSet.count, 0)};
  for (std::size_t i = 0; i < group.resources.size(); ++i) {
    const std::string& resource = group.resources[i];
    if (resource == kPodsResource) {
      part.asks.push_back({i, 1});
    } else if (const auto request = podSet.perPod.find(resource); request != podSet.perPod.end()) {
      part.asks.push_back({i, amountOf(resource, request->second)});
    }
  }
  for (std::size_t i = 0; i < group.flavors.size() && !part.asks.empty(); ++i) {
    if (mismatch(podSet, group.flavors[i], group, groups).empty()) {
      part.eligible.push_back(static_cast<std::uint16_t>(i));
    }
  }
  return part;
}

bool covers(const Groups& groups, const std::string& resource) {
  return std::ranges::any_of(groups, [&](const Group& group) {
    return std::ranges::find(group.resources, resource) != group.resources.end();
  });
}

std::string requestProblem(const Need& need, const std::string& queueName, bool ignoreUndeclared) {
  for (const PodSetDemand& podSet : need.demand->podSets) {
    for (const auto& [resource, quantity] : podSet.perPod) {
      const Amount total = amountOf(resource, quantity) * podSet.count;
      if (total <= 0) continue;
      if (covers(*need.groups, resource)) {
        if (total < kLargestAmount) continue;
        return fmt::format(
            "insufficient quota for {}: pod set {} requests more than can be counted", resource,
            podSet.name);
      }
      if (ignoreUndeclared) continue;
      return fmt::format(
          "resource {} unavailable in ClusterQueue {}: pod set {} requests {}, and no resource "
          "group covers it",
          resource, queueName, podSet.name, quantityOf(resource, total).text());
    }
  }
  return {};
}

Lanes leastOf(const Need& need) {
  Lanes least{};
  for (const Need::Part& part : need.parts) {
    for (const Need::Ask& ask : part.asks) {
      const std::size_t lane = part.group->firstLane + ask.resource;
      if (lane >= kLanes) continue;
      least[lane] = std::max(least[lane], roughly(ask.perPod * need.countOf(part, need.spare)));
    }
  }
  return least;
}

Lanes mostOf(const Need& need) {
  std::array<Amount, kLanes> totals{};
  for (const Need::Part& part : need.parts) {
    for (const Need::Ask& ask : part.asks) {
      const std::size_t lane = part.group->firstLane + ask.resource;
      if (lane < kLanes) totals[lane] += ask.perPod * part.count;
    }
  }
  Lanes most{};
  std::ranges::transform(totals, most.begin(), roughly);
  return most;
}

std::string labelMismatch(const PodSetDemand& podSet, const api::ResourceFlavor& flavor) {
  static const api::PodShape kUnconstrained;
  const api::PodShape& pod = podSet.shape ? *podSet.shape : kUnconstrained;
  const api::ResourceFlavorSpec& spec = flavor.spec;
  if (!podSet.onlyFlavors.empty() &&
      std::ranges::count(podSet.onlyFlavors, flavor.metadata.key.name) == 0) {
    return fmt::format("pod set {} does not run on flavor {}", podSet.name,
                       flavor.metadata.key.name);
  }
  if (std::ranges::count(podSet.skippedFlavors, flavor.metadata.key.name) > 0) {
    return fmt::format("flavor {} is skipped for now, since its nodes did not come",
                       flavor.metadata.key.name);
  }
  if (const auto* taint =
          fit::untoleratedTaint(spec.nodeTaints, pod.tolerations, spec.tolerations)) {
    return fmt::format("untolerated taint {}{}{}:{} in flavor {}", taint->key,
                       taint->value.empty() ? "" : "=", taint->value, taint->effect,
                       flavor.metadata.key.name);
  }
  if (fit::mayMatchLabels(pod, spec.nodeLabels)) return {};
  return fmt::format("flavor {} doesn't match node affinity or the node selector of pod set {}",
                     flavor.metadata.key.name, podSet.name);
}

}  // namespace

std::string mismatch(const PodSetDemand& podSet, const Group::Flavor& flavor, const Group& group,
                     const Groups& groups) {
  std::string text = labelMismatch(podSet, *flavor.object);
  if (!text.empty() || (!podSet.siting && !flavor.levels)) return text;
  return topologyMismatch(podSet, flavor, group, groups);
}

Need needOf(std::shared_ptr<const Demand> demand, std::shared_ptr<const Groups> groups,
            const std::string& queueName, const NeedRules& rules) {
  Need need{.demand = std::move(demand), .groups = std::move(groups)};
  for (std::size_t i = 0; i < need.demand->podSets.size(); ++i) {
    const PodSetDemand& podSet = need.demand->podSets[i];
    if (rules.partialAdmission && podSet.minCount && need.spare == 0 && podSet.count > 1) {
      need.reducible = i;
      need.spare = podSet.count - std::clamp(*podSet.minCount, 1, podSet.count);
    }
    for (const Group& group : *need.groups) {
      Need::Part part = partOf(podSet, i, group, *need.groups);
      if (!part.asks.empty()) need.parts.push_back(std::move(part));
    }
  }
  need.problem = need.demand->problem;
  if (need.problem.empty()) need.problem = requestProblem(need, queueName, rules.ignoreUndeclared);
  if (std::ranges::any_of(need.demand->podSets, [](const auto& each) { return !!each.siting; })) {
    need.placed = hasTopology(*need.groups);
    if (need.problem.empty()) need.problem = placementProblem(need, queueName);
  }
  need.least = leastOf(need);
  if (need.problem.empty()) need.most = mostOf(need);
  if (!need.problem.empty()) need.least.fill(std::numeric_limits<Lane>::max());
  return need;
}

Usage Assignment::wanted(const Need& need, std::uint16_t flavor) const {
  const Need::Part& part = need.parts[flavors.size()];
  const std::int32_t count = need.countOf(part, dropped);
  Usage charges;
  for (const Need::Ask& ask : part.asks) {
    Charge charge = part.group->flavors[flavor].cells[ask.resource];
    charge.amount = ask.perPod * count;
    if (charge.amount == 0) continue;
    for (const Charge& earlier : usage) {
      if (earlier.pair == charge.pair) charge.amount += earlier.amount;
    }
    charges.push_back(charge);
  }
  return charges;
}

void Assignment::choose(const Need& need, std::uint16_t flavor) {
  const Need::Part& part = need.parts[flavors.size()];
  for (const Need::Ask& ask : part.asks) {
    Charge charge = part.group->flavors[flavor].cells[ask.resource];
    charge.amount = ask.perPod * need.countOf(part, dropped);
    addCharge(usage, charge);
  }
  flavors.push_back(flavor);
}

api::Admission admissionOf(const Need& need, const Assignment& assignment,
                           const std::string& queueName) {
  api::Admission admission{.clusterQueue = queueName};
  auto& podSets = admission.podSetAssignments;
  for (const PodSetDemand& podSet : need.demand->podSets) {
    const std::int32_t dropped = podSets.size() == need.reducible ? assignment.dropped : 0;
    podSets.push_back({.name = podSet.name, .count = podSet.count - dropped});
  }
  for (std::size_t i = 0; i < need.parts.size(); ++i) {
    const Need::Part& part = need.parts[i];
    const std::string& flavor =
        part.group->flavors[assignment.flavors[i]].object->metadata.key.name;
    for (const Need::Ask& ask : part.asks) {
      const std::string& resource = part.group->resources[ask.resource];
      podSets[part.podSet].flavors[resource] = flavor;
      podSets[part.podSet].resourceUsage[resource] =
          quantityOf(resource, ask.perPod * need.countOf(part, assignment.dropped));
    }
  }
  return admission;
}

}  // namespace muster::engine
