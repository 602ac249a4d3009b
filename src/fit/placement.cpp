#include "fit/placement.h"

#include <algorithm>

namespace muster::fit {
namespace {

bool mayMatchTerm(const api::NodeSelectorTerm& term, const StringMap& labels) {
  return std::ranges::all_of(term.matchExpressions, [&](const Requirement& requirement) {
    return !labels.contains(requirement.key) || requirement.matches(labels);
  });
}

}  // namespace

bool tolerates(const api::Toleration& toleration, const api::Taint& taint) {
  if (!toleration.effect.empty() && toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  if (toleration.op.empty() || toleration.op == "Equal") return toleration.value == taint.value;
  if (toleration.op == "Gt" || toleration.op == "Lt") {
    const Requirement comparison{taint.key, toleration.op, {toleration.value}};
    return comparison.matches({{taint.key, taint.value}});
  }
  return toleration.op == "Exists";
}

const api::Taint* untoleratedTaint(std::span<const api::Taint> taints,
                                   std::span<const api::Toleration> tolerations,
                                   std::span<const api::Toleration> added) {
  for (const api::Taint& taint : taints) {
    if (taint.effect != "NoSchedule" && taint.effect != "NoExecute") continue;
    const auto covers = [&](const api::Toleration& each) { return tolerates(each, taint); };
    if (std::ranges::none_of(tolerations, covers) && std::ranges::none_of(added, covers)) {
      return &taint;
    }
  }
  return nullptr;
}

bool mayMatchLabels(const api::PodShape& pod, const StringMap& knownLabels) {
  for (const auto& [key, value] : pod.nodeSelector) {
    const auto known = knownLabels.find(key);
    if (known != knownLabels.end() && known->second != value) return false;
  }
  if (!pod.requiredNodeAffinity || pod.requiredNodeAffinity->empty()) return true;
  return std::ranges::any_of(*pod.requiredNodeAffinity, [&](const api::NodeSelectorTerm& term) {
    return mayMatchTerm(term, knownLabels);
  });
}

}  // namespace muster::fit
