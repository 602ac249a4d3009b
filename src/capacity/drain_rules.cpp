#include "capacity/drain_rules.h"

namespace muster::capacity {
namespace {

constexpr auto kSystemPodProtection = std::chrono::hours(1);

}  // namespace

DrainRules::DrainRules(const Inventory& inventory, const ScaleDownRules& rules)
    : inventory_(inventory), rules_(rules) {
  for (const auto& budget : inventory.budgets)
    disruptionsLeft_.push_back(budget->disruptionsAllowed);
}

std::vector<std::size_t> DrainRules::budgetsOf(const api::ClusterPod& pod) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < inventory_.budgets.size(); ++i) {
    const api::PodDisruptionBudget& budget = *inventory_.budgets[i];
    if (budget.metadata.key.ns == pod.metadata.key.ns && budget.selector &&
        budget.selector->matches(pod.view->labels)) {
      found.push_back(i);
    }
  }
  return found;
}

std::optional<Block> DrainRules::blockBy(const api::ClusterPod& pod) const {
  const auto block = [&](Blocker blocker, const std::string& why) {
    return Block{blocker, "pod " + pod.metadata.key.text() + " " + why};
  };
  switch (pod.safeToEvict) {
    case api::SafeToEvict::No:
      return block(Blocker::NotSafeToEvict, "is marked as not safe to evict");
    case api::SafeToEvict::OnCompletion:
      return block(Blocker::NotSafeToEvict, "is to be evicted only once it has ended");
    case api::SafeToEvict::Yes: return std::nullopt;
    case api::SafeToEvict::Unsaid: break;
  }
  if (pod.owner != api::ClusterPod::Owner::Replicating) {
    return block(Blocker::NoController, "has no controller that is known to replace it");
  }
  const std::vector<std::size_t> budgets = budgetsOf(pod);
  if (pod.metadata.key.ns == "kube-system" && budgets.empty() &&
      inventory_.now - pod.metadata.creationTimestamp < kSystemPodProtection) {
    return block(Blocker::SystemPod, "is under an hour old and has no PodDisruptionBudget");
  }
  if (rules_.skipNodesWithLocalStorage && !pod.localVolume.empty()) {
    return block(Blocker::LocalStorage, "would lose its local volume " + pod.localVolume);
  }
  for (const std::size_t i : budgets) {
    if (disruptionsLeft_[i] > 0) continue;
    return block(Blocker::DisruptionBudget, "has no disruption left in PodDisruptionBudget " +
                                                inventory_.budgets[i]->metadata.key.name);
  }
  return std::nullopt;
}

void DrainRules::countEviction(const api::ClusterPod& pod) {
  for (const std::size_t i : budgetsOf(pod)) --disruptionsLeft_[i];
}

}  // namespace muster::capacity
