#include "controllers/workloads/slice_charges.h"

#include <algorithm>

#include "lifecycle/counts.h"

namespace muster::controllers {
namespace {

const api::PodSetAssignment* assignmentIn(const api::Workload& workload, const std::string& name) {
  const auto& all = workload.status.admission->podSetAssignments;
  const auto found = std::ranges::find(all, name, &api::PodSetAssignment::name);
  return found == all.end() ? nullptr : &*found;
}

std::int32_t podsNeeded(const api::Workload& workload, const std::string& name) {
  const auto podSet = std::ranges::find(workload.spec.podSets, name, &api::PodSet::name);
  if (podSet == workload.spec.podSets.end()) return 0;
  return std::max(0,
                  podSet->count - lifecycle::reclaimableIn(workload.status.reclaimablePods, name));
}

}  // namespace

void askForDifference(engine::Demand& demand, const api::Workload& current) {
  for (engine::PodSetDemand& podSet : demand.podSets) {
    const api::PodSetAssignment* held = assignmentIn(current, podSet.name);
    if (held == nullptr) continue;
    const std::int32_t needed = podsNeeded(current, podSet.name);
    podSet.count = std::max(0, podSet.count - std::min(needed, held->count.value_or(needed)));
    for (const auto& [resource, flavor] : held->flavors) podSet.onlyFlavors.push_back(flavor);
  }
}

void chargeNoMoreThanCounted(api::Admission& admission, const api::Workload& slice) {
  for (api::PodSetAssignment& assignment : admission.podSetAssignments) {
    const auto podSet = std::ranges::find(slice.spec.podSets, assignment.name, &api::PodSet::name);
    if (podSet != slice.spec.podSets.end() && assignment.count > podSet->count) {
      lifecycle::resize(assignment, podSet->count, podSet->count);
    }
  }
}

api::Admission wholeAdmission(api::Admission difference, const api::Workload& next,
                              const api::Workload& current) {
  for (api::PodSetAssignment& assignment : difference.podSetAssignments) {
    const api::PodSetAssignment* held = assignmentIn(current, assignment.name);
    if (assignment.count == 0 && held != nullptr) assignment = *held;
    lifecycle::resize(assignment, podsNeeded(current, assignment.name),
                      podsNeeded(next, assignment.name));
  }
  return difference;
}

}  // namespace muster::controllers
