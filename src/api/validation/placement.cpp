#include <algorithm>

#include "api/validation/checker.h"

// Flavors and topology.
namespace muster::api::validation {
namespace {

void checkSlice(const TopologySlice& slice, std::size_t levels, const Place& place) {
  const auto isOnePerDomain = [&](const auto& list) {
    return std::ssize(list) == slice.domainCount;
  };
  const Place values = place.member("valuesPerLevel");
  values.require(slice.valuesPerLevel.size() == levels, "must have one entry for each level");
  bool differ = false;
  checkEach(slice.valuesPerLevel, values, [&](const LevelValues& level, const Place& item) {
    item.require(level.universal.has_value() != level.individual.has_value(),
                 "must have exactly one of universal and individual");
    if (!level.individual) return;
    differ = true;
    item.member("individual.roots")
        .require(isOnePerDomain(level.individual->roots), "must have domainCount entries");
  });
  values.require(differ || slice.domainCount <= 1, "must tell the slice's domains apart");
  const PodCounts& counts = slice.podCounts;
  place.member("podCounts")
      .require(counts.universal ? counts.individual.empty() : isOnePerDomain(counts.individual),
               "must have either universal, or individual with domainCount entries");
}

}  // namespace

void check(const ResourceFlavor& flavor, const Place& root) {
  const Place spec = root.member("spec");
  checkLabels(flavor.spec.nodeLabels, spec.member("nodeLabels"));
  spec.member("nodeLabels")
      .require(flavor.spec.topologyName.empty() || !flavor.spec.nodeLabels.empty(),
               "must not be empty if topologyName is set");
  std::set<std::pair<std::string_view, std::string_view>> taints;
  checkEach(flavor.spec.nodeTaints, spec.member("nodeTaints"),
            [&](const Taint& taint, const Place& place) {
              checkTaint(taint, place);
              place.require(taints.emplace(taint.key, taint.effect).second,
                            "repeats the key and effect of an earlier taint");
            });
  checkEach(flavor.spec.tolerations, spec.member("tolerations"), checkToleration);
}

void checkChange(const ResourceFlavor& flavor, const ResourceFlavor& old, const Place& root) {
  if (old.spec.topologyName.empty()) return;
  const char* reason = "cannot be changed once topologyName is set; create another flavor";
  root.member("spec.topologyName")
      .require(flavor.spec.topologyName == old.spec.topologyName, reason);
  root.member("spec.nodeLabels").require(flavor.spec.nodeLabels == old.spec.nodeLabels, reason);
  root.member("spec.tolerations").require(flavor.spec.tolerations == old.spec.tolerations, reason);
}

void check(const Topology& topology, const Place& root) {
  const std::vector<TopologyLevel>& levels = topology.spec.levels;
  Distinct labels;
  checkEach(levels, root.member("spec.levels"), [&](const TopologyLevel& level, const Place& item) {
    labels.add(level.nodeLabel, item.member("nodeLabel"));
    item.member("nodeLabel")
        .require(level.nodeLabel != "kubernetes.io/hostname" || &level == &levels.back(),
                 "kubernetes.io/hostname can only be the last level");
  });
}

void checkChange(const Topology& topology, const Topology& old, const Place& root) {
  root.member("spec.levels").require(topology.spec == old.spec, kImmutable);
}

void check(const TopologyAssignment& assignment, const Place& place) {
  checkEach(assignment.slices, place.member("slices"),
            [&](const TopologySlice& slice, const Place& item) {
              checkSlice(slice, assignment.levels.size(), item);
            });
}

}  // namespace muster::api::validation
