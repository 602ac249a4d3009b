#include "engine/siting.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/topology_rules.h"

namespace muster::engine {
namespace {

bool hasLevels(const Group::Flavor& flavor) {
  return flavor.levels != nullptr;
}

bool offersLevels(const Group& group) {
  return std::ranges::any_of(group.flavors, hasLevels);
}

bool asksToBePlaced(const PodSetDemand& podSet) {
  return podSet.siting && api::asksForPlacement(podSet.siting->request);
}

}  // namespace

bool hasTopology(const Groups& groups) {
  return std::ranges::any_of(groups, offersLevels);
}

std::string topologyMismatch(const PodSetDemand& podSet, const Group::Flavor& flavor,
                             const Group& group, const Groups& groups) {
  const std::string& name = flavor.object->metadata.key.name;
  if (!flavor.levels) {
    // Its flavor of another group may have one.
    if (!asksToBePlaced(podSet) || !offersLevels(group)) return {};
    return fmt::format("flavor {} has no topology, and pod set {} asks for one", name, podSet.name);
  }
  const bool implied = std::ranges::all_of(
      groups, [](const Group& each) { return std::ranges::all_of(each.flavors, hasLevels); });
  if (!podSet.siting || !(implied || asksToBePlaced(podSet))) {
    return fmt::format(
        "flavor {} is only for pod sets that ask for a topology; give pod set {} an annotation "
        "such as kueue.x-k8s.io/podset-unconstrained-topology",
        name, podSet.name);
  }
  if (podSet.siting->elastic) {
    return fmt::format("flavor {} has a topology, which is unsupported for an elastic job", name);
  }
  const auto gang = gangFor(podSet, podSet.count, *flavor.levels);
  if (gang) return {};
  return fmt::format("Topology {} of flavor {} does not suit pod set {}: it {}",
                     flavor.object->spec.topologyName, name, podSet.name, gang.error().message);
}

std::string placementProblem(const Need& need, const std::string& queueName) {
  for (std::size_t index = 0; index < need.demand->podSets.size(); ++index) {
    const PodSetDemand& podSet = need.demand->podSets[index];
    if (!asksToBePlaced(podSet) || podSet.count <= 0) continue;
    if (std::ranges::none_of(need.parts, [&](const Need::Part& part) {
          return part.podSet == index && offersLevels(*part.group);
        })) {
      return fmt::format(
          "pod set {} asks for a topology, and ClusterQueue {} has no flavor with a topologyName "
          "for anything that it requests",
          podSet.name, queueName);
    }
  }
  return {};
}

bool isNoSmallerGang(const Need& need, const Need& other) {
  const auto isLoneGang = [](const Need& each) {
    return each.placed && each.problem.empty() && each.parts.size() == 1 &&
           each.demand->podSets.size() == 1;
  };
  if (!isLoneGang(need) || !isLoneGang(other)) return false;
  const Need::Part& part = need.parts.front();
  const Need::Part& otherPart = other.parts.front();
  const PodSetDemand& pods = need.demand->podSets.front();
  const PodSetDemand& otherPods = other.demand->podSets.front();
  return need.countOf(part, need.spare) >= other.countOf(otherPart, other.spare) &&
         part.eligible == otherPart.eligible && pods.siting->request == otherPods.siting->request &&
         pods.perPod == otherPods.perPod && pods.siting->pod == otherPods.siting->pod;
}

Result<fit::topology::Gang> gangFor(const PodSetDemand& podSet, std::int32_t count,
                                    const fit::topology::Levels& levels) {
  return fit::topology::gangOf({podSet.name, podSet.siting->pod, count, levels},
                               podSet.siting->request);
}

Gangs gangsOf(const Need& need, const Assignment& assignment) {
  Gangs gangs;
  for (std::size_t begin = 0, end = 0; begin < assignment.flavors.size(); begin = end) {
    const Need::Part& first = need.parts[begin];
    boost::container::small_vector<const Group::Flavor*, 2> flavors;
    for (; end < assignment.flavors.size() && need.parts[end].podSet == first.podSet; ++end) {
      flavors.push_back(&need.parts[end].group->flavors[assignment.flavors[end]]);
    }
    const auto placing =
        std::ranges::find_if(flavors, [](const auto* flavor) { return hasLevels(*flavor); });
    const PodSetDemand& podSet = need.demand->podSets[first.podSet];
    const std::int32_t count = need.countOf(first, assignment.dropped);
    if (placing == flavors.end() || count <= 0) continue;
    if (std::ranges::any_of(flavors, &Group::Flavor::delays)) {
      gangs.delayed.push_back(podSet.name);
      continue;
    }
    // The flavor would not be eligible if its levels did not suit.
    gangs.now.push_back(*gangFor(podSet, count, *(*placing)->levels));
    for (const Group::Flavor* flavor : flavors) {
      gangs.now.back().pod.steer(flavor->object->spec.nodeLabels, flavor->object->spec.tolerations);
    }
  }
  return gangs;
}

}  // namespace muster::engine
