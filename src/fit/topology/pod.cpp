#include "fit/topology/pod.h"

#include <fmt/format.h>

#include "fit/created_pod.h"
#include "fit/matching.h"
#include "fit/node_filter.h"

namespace muster::fit::topology {
namespace {

// No resource name starts so.
constexpr char kExclusiveMark = '!';

api::PodView viewOfTemplate(const api::PodTemplate& podTemplate, const std::string& ns) {
  static const auto kUnconstrained = std::make_shared<const api::PodConstraints>();
  return {ns, podTemplate.exclusions ? podTemplate.labels : StringMap(), podTemplate.shape,
          podTemplate.exclusions ? podTemplate.exclusions : kUnconstrained};
}

// Equal for pods that keep away from each other by the same term.
std::string nameOfRepulsion(const api::PodAffinityTerm& term, const api::PodView& pod) {
  std::string name = kExclusiveMark + pod.ns;
  for (const auto& [key, value] : term.labelSelector->matchLabels) name += " " + key + "=" + value;
  for (const Requirement& each : term.labelSelector->matchExpressions) {
    name += fmt::format(" {} {} {}", each.key, each.op, fmt::join(each.values, ","));
  }
  for (const std::string& key : term.matchLabelKeys) {
    name += fmt::format(" {}={}", key, lookup(pod.labels, key));
  }
  return name;
}

Footprint footprintOfView(const api::PodView& pod) {
  std::string ignored;
  Footprint footprint{{"pods", 1}};
  for (const auto& [name, quantity] : podRequests(*pod.shape, {}, ignored)) {
    if (const Amount amount = amountOf(name, quantity); amount > 0) footprint.emplace(name, amount);
  }
  for (const api::HostPort& port : pod.constraints->hostPorts) {
    footprint[fmt::format("{}{}/{}", kExclusiveMark, port.protocol, port.port)] = 1;
  }
  for (const api::PodAffinityTerm& term : pod.constraints->antiAffinity) {
    if (term.topologyKey == api::kHostnameLabel && selectsPod(term, pod, pod, Catalog())) {
      footprint[nameOfRepulsion(term, pod)] = 1;
    }
  }
  return footprint;
}

}  // namespace

bool isExclusive(std::string_view resource) {
  return resource.starts_with(kExclusiveMark);
}

Footprint footprintOf(const api::PodTemplate& pod, const std::string& ns) {
  return footprintOfView(viewOfTemplate(pod, ns));
}

void Pod::steer(const StringMap& nodeSelector, const std::vector<api::Toleration>& tolerations) {
  for (const auto& [key, value] : nodeSelector) {
    if (filter.nodeSelector.emplace(key, value).first->second == value) continue;
    filter.requiredNodeAffinity.emplace();
  }
  filter.tolerations.insert(filter.tolerations.end(), tolerations.begin(), tolerations.end());
}

bool Pod::mayStartOn(const api::Node& node) const {
  return node.ready && !node.sickGpus && !node.metadata.deletionTimestamp &&
         NodeFilter::admits(filter, node);
}

std::string Pod::obstacleOn(const api::Node& node) const {
  if (!node.ready) return "not ready";
  if (node.metadata.deletionTimestamp) return "being deleted";
  return node.sickGpus ? "sick GPUs" : NodeFilter::obstacle(filter, node);
}

Pod podOf(const api::PodTemplate& podTemplate, const std::string& ns, const PodDefaults& defaults) {
  const api::PodViewPtr created = createdPod(viewOfTemplate(podTemplate, ns), defaults);
  const api::PodShape& shape = *created->shape;
  return {{.nodeSelector = shape.nodeSelector,
           .requiredNodeAffinity = shape.requiredNodeAffinity,
           .tolerations = shape.tolerations},
          footprintOfView(*created)};
}

}  // namespace muster::fit::topology
