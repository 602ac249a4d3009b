#include "api/topology_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.h"

namespace muster::api {
namespace {

using TopologyFaults = std::vector<TopologyFault>;

constexpr const char* kLayersField = "podsetSliceRequiredTopologyConstraints";

void checkLevelName(const char* field, const std::optional<std::string>& level,
                    TopologyFaults& faults) {
  constexpr std::size_t kLongest = 63;
  if (!level || (isQualifiedName(*level) && level->size() <= kLongest)) return;
  faults.push_back({field, fmt::format("\"{}\" cannot name a level: give a node label of at most "
                                       "{} characters",
                                       *level, kLongest)});
}

void checkSliceRequest(const TopologyRequest& request, TopologyFaults& faults) {
  if (request.podSetSliceRequiredTopology && request.podSetSliceSize.value_or(0) <= 0) {
    faults.push_back({"podSetSliceSize", "must be above 0 where slices have a level"});
  } else if (request.podSetSliceSize && !request.podSetSliceRequiredTopology) {
    faults.push_back({"podSetSliceSize", "needs the level that holds each slice"});
  }
  const std::vector<SliceConstraint>& layers = request.podsetSliceRequiredTopologyConstraints;
  if (!layers.empty() && request.podSetSliceRequiredTopology) {
    faults.push_back({kLayersField, "cannot go with a single level for slices; use one form"});
  }
  for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
    checkLevelName(kLayersField, layer->topology, faults);
    if (layer->size <= 0) return faults.push_back({kLayersField, "each size must be above 0"});
    if (std::ranges::count(layers.begin(), layer, layer->topology, &SliceConstraint::topology)) {
      faults.push_back({kLayersField, layer->topology + " is listed twice"});
    } else if (layer != layers.begin() && (layer - 1)->size % layer->size != 0) {
      faults.push_back({kLayersField, fmt::format("slices of {} cannot be cut into slices of {}",
                                                  (layer - 1)->size, layer->size)});
    }
  }
}

void checkGroupRequest(const PodSet& podSet, std::span<const PodSet> all, TopologyFaults& faults) {
  const TopologyRequest& request = *podSet.topologyRequest;
  const auto refuse = [&](std::string reason) {
    faults.push_back({"podSetGroupName", std::move(reason)});
  };
  if (!request.required && !request.preferred) return refuse("needs a required or preferred level");
  if (!slicesOf(request).empty()) return refuse("cannot go with slices");
  if (all.empty()) return;
  std::vector<const PodSet*> members;
  for (const PodSet& each : all) {
    if (each.topologyRequest && each.topologyRequest->podSetGroupName == request.podSetGroupName) {
      members.push_back(&each);
    }
  }
  if (members.size() != 2) {
    return refuse(fmt::format("a group has two pod sets, a leader and its workers, and {} has {}",
                              *request.podSetGroupName, members.size()));
  }
  const TopologyRequest& one = *members[0]->topologyRequest;
  const TopologyRequest& other = *members[1]->topologyRequest;
  if (members[0]->count != 1 && members[1]->count != 1) {
    refuse("one pod set of a group must be its leader, with one pod");
  } else if (one.required != other.required || one.preferred != other.preferred) {
    refuse(fmt::format("pod sets {} and {} must ask for the same level in the same way",
                       members[0]->name, members[1]->name));
  }
}

}  // namespace

bool asksForPlacement(const Boxed<TopologyRequest>& request) {
  return request &&
         (request->required || request->preferred || request->unconstrained.value_or(false) ||
          request->podSetSliceRequiredTopology ||
          !request->podsetSliceRequiredTopologyConstraints.empty());
}

std::vector<SliceConstraint> slicesOf(const TopologyRequest& request) {
  if (!request.podSetSliceRequiredTopology) return request.podsetSliceRequiredTopologyConstraints;
  return {{*request.podSetSliceRequiredTopology, request.podSetSliceSize.value_or(0)}};
}

std::vector<TopologyFault> topologyFaultsOf(const PodSet& podSet, std::span<const PodSet> all) {
  TopologyFaults faults;
  if (!podSet.topologyRequest) return faults;
  const TopologyRequest& request = *podSet.topologyRequest;
  if (request.required && request.preferred) {
    faults.push_back({"preferred", "cannot go with a required level; keep one"});
  }
  if ((request.required || request.preferred) && request.unconstrained.value_or(false)) {
    faults.push_back({"unconstrained", "cannot go with a required or preferred level; keep one"});
  }
  checkLevelName("required", request.required, faults);
  checkLevelName("preferred", request.preferred, faults);
  checkLevelName("podSetSliceRequiredTopology", request.podSetSliceRequiredTopology, faults);
  checkSliceRequest(request, faults);
  if (request.podSetGroupName) checkGroupRequest(podSet, all, faults);
  return faults;
}

bool usesTopology(const Admission& admission) {
  return std::ranges::any_of(admission.podSetAssignments, [](const PodSetAssignment& each) {
    return each.topologyAssignment || each.delayedTopologyRequest;
  });
}

bool awaitsPlacement(const Admission& admission) {
  return std::ranges::any_of(admission.podSetAssignments, [](const PodSetAssignment& each) {
    return each.delayedTopologyRequest == DelayedTopologyRequest::Pending;
  });
}

}  // namespace muster::api
