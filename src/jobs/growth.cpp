#include "jobs/growth.h"

#include <algorithm>

#include "api/well_known.h"
#include "jobs/gated/group.h"
#include "jobs/slices.h"

namespace muster::jobs {
namespace {

std::vector<std::string> ownGates(const api::PodTemplate& podTemplate) {
  std::vector<std::string> gates = podTemplate.schedulingGates;
  std::erase_if(gates, [](const std::string& gate) { return !gated::isOwnGate(gate); });
  std::ranges::sort(gates);
  return gates;
}

bool keepsItsMarks(const api::PodTemplate& now, const api::PodTemplate& before) {
  const auto kept = [](const StringMap& one, const StringMap& other, const char* key) {
    return lookup(one, key) == lookup(other, key);
  };
  return kept(now.annotations, before.annotations, api::annotations::kWorkload) &&
         kept(now.annotations, before.annotations, kSliceName) &&
         kept(now.labels, before.labels, api::labels::kPodSet) &&
         kept(now.labels, before.labels, gated::kManaged) && ownGates(now) == ownGates(before);
}

// As an elastic job's template does: muster's through the webhook, and Kueue's by itself.
bool gatesFurtherPods(const api::PodTemplate& podTemplate) {
  return podTemplate.annotations.contains(kSliceName) &&
         (lookup(podTemplate.labels, gated::kManaged) == "true" ||
          std::ranges::count(podTemplate.schedulingGates, gated::kElasticGate) > 0);
}

}  // namespace

bool outgrows(const Job& job, const Job& old) {
  if (old.incomplete || old.frozen) return false;
  return std::ranges::any_of(job.podSets, [&](const api::PodSet& podSet) {
    const auto before = std::ranges::find(old.podSets, podSet.name, &api::PodSet::name);
    if (before == old.podSets.end()) return true;
    const api::PodTemplate& now = podSet.podTemplate;
    const api::PodTemplate& had = before->podTemplate;
    // Other containers can mean a second set of pods, as in a RayService's upgrade.
    return (podSet.count > before->count && !gatesFurtherPods(had)) ||
           now.containersHash != had.containersHash ||
           !gated::sameRequests(*now.shape, *had.shape) ||
           !std::ranges::includes(now.shape->nodeSelector, had.shape->nodeSelector) ||
           !keepsItsMarks(now, had);
  });
}

bool hasBeenStarted(const Job& job) {
  return std::ranges::any_of(job.podSets, [](const api::PodSet& podSet) {
    return podSet.podTemplate.annotations.contains(api::annotations::kWorkload);
  });
}

}  // namespace muster::jobs
