#include "jobs/slices.h"

#include <algorithm>

#include "api/well_known.h"

namespace muster::jobs {

bool asksToBeElastic(const api::ObjectMeta& job) {
  return lookup(job.annotations, api::annotations::kElasticJob) == "true";
}

bool isSlice(const api::Workload& workload) {
  return workload.metadata.annotations.contains(kSliceName);
}

const std::string& originOf(const api::Workload& workload) {
  const auto first = workload.metadata.annotations.find(kSliceName);
  return first != workload.metadata.annotations.end() ? first->second : workload.metadata.key.name;
}

bool replaces(const api::Workload& next, const api::Workload& current) {
  return lookup(next.metadata.annotations, kReplacementFor) == current.metadata.key.text() &&
         &next != &current;
}

bool isReplaced(const api::Workload& workload) {
  const api::Condition* finished =
      api::findCondition(workload.status.conditions, api::conditions::kFinished);
  return finished != nullptr && finished->isTrue() && finished->reason == kSliceReplaced;
}

void keepCurrentSlices(std::vector<std::shared_ptr<const api::Workload>>& owned) {
  std::erase_if(owned, [](const auto& each) { return isSlice(*each) && isReplaced(*each); });
  if (owned.size() < 2) return;
  const auto admitted = [](const api::Workload& workload) {
    return api::isConditionTrue(workload.status.conditions, api::conditions::kAdmitted);
  };
  const auto all = owned;
  std::erase_if(owned, [&](const auto& each) {
    return std::ranges::any_of(all, [&](const auto& other) {
      return (replaces(*each, *other) && !admitted(*each)) ||
             (replaces(*other, *each) && admitted(*other));
    });
  });
}

std::vector<api::PodSet> grownPodSets(const Job& job, const api::Workload& current) {
  const std::vector<api::PodSet>& held = current.spec.podSets;
  if (!isSlice(current) || job.podSets.size() != held.size()) return {};
  std::vector<api::PodSet> grown = held;
  for (std::size_t index = 0; index < grown.size(); ++index) {
    grown[index].count = std::max(held[index].count, job.podSets[index].count);
  }
  if (grown == held) grown.clear();
  return grown;
}

bool isNextSlice(const Job& job, const api::Workload& next, const api::Workload& current) {
  return !job.suspended && replaces(next, current) &&
         std::ranges::equal(grownPodSets(job, current), next.spec.podSets, {}, &api::PodSet::count,
                            &api::PodSet::count);
}

}  // namespace muster::jobs
