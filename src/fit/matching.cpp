#include "fit/matching.h"

#include <algorithm>

namespace muster::fit {
namespace {

bool matchesWholeTerm(const api::NodeSelectorTerm& term, const api::Node& node) {
  if (term.matchExpressions.empty() && term.matchFields.empty()) return false;
  const auto onLabels = [&](const Requirement& each) { return each.matches(node.metadata.labels); };
  const auto onName = [&](const Requirement& each) {
    return each.matches({{"metadata.name", node.metadata.key.name}});
  };
  return std::ranges::all_of(term.matchExpressions, onLabels) &&
         std::ranges::all_of(term.matchFields, onName);
}

// A key that the owner lacks is ignored.
bool comparesAs(bool equal, const std::vector<std::string>& keys, const StringMap& owner,
                const StringMap& other) {
  return std::ranges::all_of(keys, [&](const std::string& key) {
    const auto own = owner.find(key);
    if (own == owner.end()) return true;
    const auto theirs = other.find(key);
    return (theirs != other.end() && theirs->second == own->second) == equal;
  });
}

bool coversNamespace(const api::PodAffinityTerm& term, const std::string& own,
                     const std::string& other, const Catalog& catalog) {
  if (term.namespaces.empty() && !term.namespaceSelector) return own == other;
  return std::ranges::find(term.namespaces, other) != term.namespaces.end() ||
         (term.namespaceSelector &&
          term.namespaceSelector->matches(catalog.namespaceLabels(other)));
}

// Each label's old name, then its present one.
constexpr std::pair<std::string_view, std::string_view> kZoneLabels[] = {
    {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
};

// A volume in several zones joins them with two underscores.
bool listsZone(std::string_view zones, std::string_view zone) {
  return zones.empty() ||
         (!zone.empty() &&
          ("__" + std::string(zones) + "__").find("__" + std::string(zone) + "__") !=
              std::string::npos);
}

bool sharesZone(const StringMap& volume, const StringMap& node) {
  const bool zoned = std::ranges::any_of(kZoneLabels, [&](const auto& names) {
    return node.contains(names.first) || node.contains(names.second);
  });
  return !zoned || std::ranges::all_of(kZoneLabels, [&](const auto& names) {
    const auto& [old, present] = names;
    return listsZone(lookup(volume, present), lookup(node, present)) &&
           listsZone(lookup(volume, old), lookup(node, node.contains(old) ? old : present));
  });
}

}  // namespace

bool matchesAnyTerm(const std::vector<api::NodeSelectorTerm>& terms, const api::Node& node) {
  return std::ranges::any_of(terms, [&](const auto& term) { return matchesWholeTerm(term, node); });
}

bool selectsNode(const api::PodShape& pod, const api::Node& node) {
  for (const auto& [key, value] : pod.nodeSelector) {
    const auto label = node.metadata.labels.find(key);
    if (label == node.metadata.labels.end() || label->second != value) return false;
  }
  return !pod.requiredNodeAffinity || matchesAnyTerm(*pod.requiredNodeAffinity, node);
}

bool reachesNode(const api::PersistentVolume& volume, const api::Node& node) {
  return (!volume.nodeAffinity || matchesAnyTerm(*volume.nodeAffinity, node)) &&
         sharesZone(volume.metadata.labels, node.metadata.labels);
}

bool selectsPod(const api::PodAffinityTerm& term, const api::PodView& owner,
                const api::PodView& other, const Catalog& catalog) {
  return term.labelSelector && coversNamespace(term, owner.ns, other.ns, catalog) &&
         term.labelSelector->matches(other.labels) &&
         comparesAs(true, term.matchLabelKeys, owner.labels, other.labels) &&
         comparesAs(false, term.mismatchLabelKeys, owner.labels, other.labels);
}

bool selectsPod(const api::SpreadConstraint& constraint, const api::PodView& owner,
                const api::PodView& other) {
  if (!constraint.labelSelector || owner.ns != other.ns) return false;
  // Unlike any other selector, one without a single test counts no pod.
  const bool empty = *constraint.labelSelector == LabelSelector{} &&
                     std::ranges::none_of(constraint.matchLabelKeys, [&](const std::string& key) {
                       return owner.labels.contains(key);
                     });
  return !empty && constraint.labelSelector->matches(other.labels) &&
         comparesAs(true, constraint.matchLabelKeys, owner.labels, other.labels);
}

}  // namespace muster::fit
