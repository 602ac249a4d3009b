#include "jobs/topology.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/topology_rules.h"
#include "jobs/gated/marks.h"
#include "jobs/naming.h"
#include "jobs/reading.h"

namespace muster::jobs {
namespace {

constexpr const char* kRequiredLevel = "kueue.x-k8s.io/podset-required-topology";
constexpr const char* kPreferredLevel = "kueue.x-k8s.io/podset-preferred-topology";
constexpr const char* kUnconstrained = "kueue.x-k8s.io/podset-unconstrained-topology";
constexpr const char* kSliceLevel = "kueue.x-k8s.io/podset-slice-required-topology";
constexpr const char* kSliceSize = "kueue.x-k8s.io/podset-slice-size";
constexpr const char* kSliceLayers = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
constexpr const char* kPodSetGroup = "kueue.x-k8s.io/podset-group-name";

// The annotation from which each member of a request comes.
constexpr std::pair<std::string_view, const char*> kRequestSources[] = {
    {"required", kRequiredLevel},      {"preferred", kPreferredLevel},
    {"unconstrained", kUnconstrained}, {"podSetSliceRequiredTopology", kSliceLevel},
    {"podSetSliceSize", kSliceSize},   {"podsetSliceRequiredTopologyConstraints", kSliceLayers},
    {"podSetGroupName", kPodSetGroup}};

// Empty if it is malformed.
std::vector<api::SliceConstraint> parseSliceLayers(std::string_view text) {
  constexpr std::size_t kMostLayers = 3;
  const Result<Json> json = parseJson(text);
  std::vector<api::SliceConstraint> layers;
  if (!json || items(*json).size() > kMostLayers) return layers;
  for (const Json& layer : items(*json)) {
    layers.push_back({std::string(asText(at(layer, "topology"))), int32Or(at(layer, "size"), 0)});
    if (layers.back().topology.empty() || layers.back().size == 0) return {};
  }
  return layers;
}

}  // namespace

std::optional<api::TopologyRequest> topologyRequestOf(const api::PodTemplate& podTemplate,
                                                      const Ranking& ranking) {
  const auto given = [&](std::string_view name) -> std::optional<std::string> {
    const auto found = podTemplate.annotations.find(name);
    return found == podTemplate.annotations.end() ? std::nullopt : std::optional(found->second);
  };
  api::TopologyRequest request{.required = given(kRequiredLevel),
                               .preferred = given(kPreferredLevel),
                               .podSetGroupName = given(kPodSetGroup),
                               .podSetSliceRequiredTopology = given(kSliceLevel)};
  if (const auto flag = given(kUnconstrained)) request.unconstrained = parseFlag(*flag) != false;
  if (const auto size = given(kSliceSize)) request.podSetSliceSize = parseCount(*size).value_or(0);
  if (const auto text = given(kSliceLayers)) {
    request.podsetSliceRequiredTopologyConstraints = parseSliceLayers(*text);
    // A size with no level is refused, so the pods never run without their slices.
    if (request.podsetSliceRequiredTopologyConstraints.empty()) request.podSetSliceSize = 0;
  }
  if (request == api::TopologyRequest{}) return std::nullopt;
  if (!ranking.podLabel.empty()) request.podIndexLabel = ranking.podLabel;
  if (!ranking.subGroupLabel.empty()) {
    request.subGroupIndexLabel = ranking.subGroupLabel;
    request.subGroupCount = ranking.subGroups;
  }
  return request;
}

Ranking rankingOfPod(const StringMap& annotations) {
  const std::string_view own = lookup(annotations, "kueue.x-k8s.io/pod-group-pod-index-label");
  return {std::string(own.empty() ? "kueue.x-k8s.io/pod-group-pod-index" : own)};
}

std::vector<std::string> topologyRefusals(const std::vector<api::PodSet>& podSets, bool whole) {
  std::vector<std::string> refusals;
  for (const api::PodSet& podSet : podSets) {
    if (!podSet.topologyRequest) continue;
    const StringMap& annotations = podSet.podTemplate.annotations;
    const auto refuse = [&](std::string_view name, std::string_view reason) {
      refusals.push_back(fmt::format("pod set {}, annotation {}: {}", podSet.name, name, reason));
    };
    if (annotations.contains(kUnconstrained) && !parseFlag(lookup(annotations, kUnconstrained))) {
      refuse(kUnconstrained, R"(must be "true" or "false")");
    }
    if (annotations.contains(kSliceLayers) &&
        podSet.topologyRequest->podsetSliceRequiredTopologyConstraints.empty()) {
      refuse(kSliceLayers, R"(must list 1 to 3 layers, as in [{"topology": "rack", "size": 8}])");
      continue;
    }
    const auto all = whole ? std::span(podSets) : std::span<const api::PodSet>();
    for (const auto& [field, reason] : api::topologyFaultsOf(podSet, all)) {
      for (const auto& [member, name] : kRequestSources) {
        if (member == field) refuse(name, reason);
      }
    }
    const std::vector<api::SliceConstraint> slices = api::slicesOf(*podSet.topologyRequest);
    if (whole && !slices.empty() && podSet.count > 0 && slices.front().size > podSet.count) {
      refuse(annotations.contains(kSliceSize) ? kSliceSize : kSliceLayers,
             fmt::format("a slice of {} is larger than the pod set, which has {}",
                         slices.front().size, podSet.count));
    }
  }
  return refusals;
}

std::optional<std::int64_t> rankOf(const StringMap& numbers, const api::PodSet& podSet) {
  const api::TopologyRequest request = podSet.topologyRequest.valueOr(api::TopologyRequest{});
  const std::string label = request.podIndexLabel.value_or(kCompletionIndex);
  const std::optional<std::int64_t> index = parseCount(lookup(numbers, label));
  if (!index) return std::nullopt;
  // A LeaderWorkerSet counts its leader as worker 0.
  const bool followsLeader = label == gated::kLeaderSetWorker && podSet.name == "worker";
  const std::int64_t rank =
      *index - parseCount(lookup(numbers, kIndexOffset)).value_or(followsLeader ? 1 : 0);
  if (!request.subGroupIndexLabel || request.subGroupCount.value_or(0) <= 0) return rank;
  const std::optional<std::int64_t> subGroup =
      parseCount(lookup(numbers, *request.subGroupIndexLabel));
  const std::int32_t size = podSet.count / *request.subGroupCount;
  if (!subGroup || rank >= size) return std::nullopt;
  return *subGroup * size + rank;
}

}  // namespace muster::jobs
