#include "jobs/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "base/names.h"
#include "jobs/gated/marks.h"
#include "jobs/naming.h"
#include "jobs/slices.h"

namespace muster::jobs {
namespace {

void removeOwnMarks(Placement& placement) {
  for (const char* name :
       {api::labels::kPodSet, api::labels::kLocalQueueName, api::labels::kClusterQueueName}) {
    placement.labels.erase(name);
  }
  placement.annotations.erase(api::annotations::kWorkload);
  if (placement.annotations.erase(kSliceName) > 0) placement.labels.erase(gated::kManaged);
}

// These replace what a manifest copied from another running job may carry.
void addOwnMarks(Placement& placement, const std::string& podSet, const api::Workload& workload,
                 const api::Config& config) {
  removeOwnMarks(placement);
  placement.labels[api::labels::kPodSet] = podSet;
  placement.annotations[api::annotations::kWorkload] = originOf(workload);
  if (isSlice(workload)) {
    // With these the webhook gates each pod. A gate in the template would outlast muster.
    placement.annotations[kSliceName] = originOf(workload);
    placement.labels[gated::kManaged] = "true";
  }
  if (!config.gate("AssignQueueLabelsForPods")) return;
  if (isLabelValue(workload.spec.queueName)) {
    placement.labels[api::labels::kLocalQueueName] = workload.spec.queueName;
  }
  if (const std::string& queue = workload.status.admission->clusterQueue; isDnsLabel(queue)) {
    placement.labels[api::labels::kClusterQueueName] = queue;
  }
}

// Adds what one flavor or check asks for. `source` names it in the error.
Result<> merge(Placement& placement, const api::PodSetUpdate& update, std::string_view source) {
  struct Part {
    const char* name;
    StringMap& into;
    const StringMap& from;
  };
  for (const Part& part : {Part{"label", placement.labels, update.labels},
                           Part{"annotation", placement.annotations, update.annotations},
                           Part{"node selector", placement.nodeSelector, update.nodeSelector}}) {
    for (const auto& [key, value] : part.from) {
      const auto [entry, added] = part.into.emplace(key, value);
      if (!added && entry->second != value) {
        return Error{
            fmt::format("{} sets the {} {} of pod set {} to \"{}\", but it is already \"{}\"",
                        source, part.name, key, update.name, value, entry->second)};
      }
    }
  }
  for (const api::Toleration& toleration : update.tolerations) {
    if (std::ranges::count(placement.tolerations, toleration) == 0) {
      placement.tolerations.push_back(toleration);
    }
  }
  return {};
}

Result<> mergeAssignment(Placement& placement, const api::PodSetAssignment& assignment,
                         const api::Workload& workload, const FlavorLookup& flavors) {
  if (auto added = addFlavors(placement, assignment, flavors); !added) return added;
  for (const api::AdmissionCheckState& check : workload.status.admissionChecks) {
    for (const api::PodSetUpdate& update : check.podSetUpdates) {
      if (update.name != assignment.name) continue;
      if (auto merged = merge(placement, update, "check " + check.name); !merged) return merged;
    }
  }
  return {};
}

// Pods that are no longer needed lower the admitted count too, but they are not a partial
// admission.
bool isPartial(const api::PodSet& podSet, const api::PodSetAssignment& assignment,
               const api::WorkloadStatus& status) {
  if (!podSet.minCount || !assignment.count) return false;
  const auto spare =
      std::ranges::find(status.reclaimablePods, podSet.name, &api::ReclaimablePod::name);
  return *assignment.count <
         podSet.count - (spare == status.reclaimablePods.end() ? 0 : spare->count);
}

const api::PodSet* podSetNamed(const api::Workload& workload, const std::string& name) {
  const auto found = std::ranges::find(workload.spec.podSets, name, &api::PodSet::name);
  return found == workload.spec.podSets.end() ? nullptr : &*found;
}

}  // namespace

Placement placementOf(const api::PodTemplate& podTemplate) {
  return {.labels = podTemplate.labels,
          .annotations = podTemplate.annotations,
          .nodeSelector = podTemplate.shape->nodeSelector,
          .tolerations = podTemplate.shape->tolerations,
          .schedulingGates = podTemplate.schedulingGates};
}

Result<> addFlavors(Placement& placement, const api::PodSetAssignment& assignment,
                    const FlavorLookup& flavors) {
  for (const auto& [resource, flavorName] : assignment.flavors) {
    const auto flavor = flavors(flavorName);
    if (!flavor) continue;
    const api::PodSetUpdate update{.name = assignment.name,
                                   .nodeSelector = flavor->spec.nodeLabels,
                                   .tolerations = flavor->spec.tolerations};
    if (auto merged = merge(placement, update, "flavor " + flavorName); !merged) return merged;
  }
  return {};
}

Result<> addAdmission(Placement& placement, const std::string& podSet,
                      const api::Workload& workload, const FlavorLookup& flavors,
                      const api::Config& config) {
  const auto& assignments = workload.status.admission->podSetAssignments;
  const auto assignment = std::ranges::find(assignments, podSet, &api::PodSetAssignment::name);
  if (assignment == assignments.end() || podSetNamed(workload, podSet) == nullptr) {
    return Error{"the admission has no assignment for pod set " + podSet};
  }
  if (auto merged = mergeAssignment(placement, *assignment, workload, flavors); !merged) {
    return merged;
  }
  addOwnMarks(placement, podSet, workload, config);
  return {};
}

void keepTopologyGate(Placement& placement, bool wanted) {
  std::erase(placement.schedulingGates, gated::kTopologyGate);
  if (wanted) placement.schedulingGates.emplace_back(gated::kTopologyGate);
}

bool isPlaced(const Job& job, const api::Workload& workload) {
  return isPlaced(job, originOf(workload));
}

bool isPlaced(const Job& job, std::string_view workloadName) {
  return std::ranges::any_of(job.podSets, [&](const api::PodSet& podSet) {
    return lookup(podSet.podTemplate.annotations, api::annotations::kWorkload) == workloadName;
  });
}

bool overrunsAdmission(const Job& job, const api::Workload& workload) {
  if (job.suspended || isPlaced(job, workload)) return false;
  return std::ranges::any_of(
      workload.status.admission->podSetAssignments, [&](const api::PodSetAssignment& assignment) {
        const api::PodSet* stored = podSetNamed(workload, assignment.name);
        const auto actual = std::ranges::find(job.podSets, assignment.name, &api::PodSet::name);
        return stored != nullptr && actual != job.podSets.end() &&
               isPartial(*stored, assignment, workload.status) && actual->count > *assignment.count;
      });
}

std::vector<Placement> originalPlacements(const Job& job, const api::Workload* workload) {
  const bool placed =
      isPlaced(job, workload != nullptr ? originOf(*workload) : workloadKeyOf(job).name.str());
  std::vector<Placement> originals;
  for (const api::PodSet& podSet : job.podSets) {
    Placement& original = originals.emplace_back(placementOf(podSet.podTemplate));
    if (!placed) continue;
    const api::PodSet* stored = workload != nullptr ? podSetNamed(*workload, podSet.name) : nullptr;
    if (stored != nullptr) {
      original = placementOf(stored->podTemplate);
      if (stored->minCount && podSet.count < stored->count) original.count = stored->count;
    }
    if (!prebuiltWorkloadName(job.metadata).empty()) {
      // A prebuilt Workload need not repeat the job's labels and annotations.
      original.labels = podSet.podTemplate.labels;
      original.annotations = podSet.podTemplate.annotations;
    }
    removeOwnMarks(original);
    if (stored == nullptr) keepTopologyGate(original, false);
  }
  return originals;
}

Result<std::vector<Placement>> admittedPlacements(const Job& job, const api::Workload& workload,
                                                  const FlavorLookup& flavors,
                                                  const api::Config& config) {
  std::vector<Placement> placements = originalPlacements(job, &workload);
  const auto& assignments = workload.status.admission->podSetAssignments;
  for (std::size_t index = 0; index < placements.size(); ++index) {
    const std::string& name = job.podSets[index].name;
    Placement& placement = placements[index];
    if (auto added = addAdmission(placement, name, workload, flavors, config); !added) {
      return added.error();
    }
    const auto assignment = std::ranges::find(assignments, name, &api::PodSetAssignment::name);
    keepTopologyGate(placement, assignment->topologyAssignment.has_value());
    const api::PodSet* stored = podSetNamed(workload, name);
    if (isPartial(*stored, *assignment, workload.status)) {
      placement.count = assignment->count;
    } else if (placement.count) {
      // It was admitted in part, and enough pods have ended since. It never grows back.
      placement.count.reset();
    }
  }
  return placements;
}

}  // namespace muster::jobs
