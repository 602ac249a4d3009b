#include "jobs/growth.h"

#include <algorithm>

#include "api/well_known.h"
#include "jobs/gated/member.h"
#include "jobs/gated/template_cost.h"
#include "jobs/slices.h"

namespace muster::jobs {
namespace {

bool asksForMore(const api::ResourceRequirements& now, const api::ResourceRequirements& before) {
  ResourceList had = gated::impliedRequests(before);
  return std::ranges::any_of(gated::impliedRequests(now),
                             [&](const auto& asked) { return asked.second > had[asked.first]; });
}

// Less is no reason to stop a job: a later webhook may be about to add its defaults again.
bool costsMore(const api::PodShape& now, const api::PodShape& before) {
  using Containers = std::vector<api::ContainerShape>;
  const auto grown = [](const Containers& asked, const Containers& had) {
    const auto within = [](const api::ContainerShape& one, const api::ContainerShape& other) {
      return one.sidecar == other.sidecar && !asksForMore(one.resources, other.resources);
    };
    return asked.size() > had.size() ||
           !std::equal(asked.begin(), asked.end(), had.begin(), within);
  };
  return grown(now.containers, before.containers) ||
         grown(now.initContainers, before.initContainers) ||
         asksForMore(now.resources, before.resources) ||
         now.claimTemplates != before.claimTemplates;
}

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
    return (podSet.count > before->count && !gatesFurtherPods(had)) ||
           costsMore(*now.shape, *had.shape) ||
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
