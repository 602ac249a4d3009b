#include "jobs/gated/group.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "api/well_known.h"
#include "jobs/gated/template_cost.h"
#include "jobs/naming.h"

namespace muster::jobs::gated {
namespace {

bool costsLikeTemplate(const api::PodShape& pod, const api::PodShape& podTemplate) {
  const auto alike = [](const api::ContainerShape& one, const api::ContainerShape& other) {
    return one.sidecar == other.sidecar &&
           impliedRequests(one.resources) == impliedRequests(other.resources);
  };
  return std::ranges::equal(pod.containers, podTemplate.containers, alike) &&
         std::ranges::equal(pod.initContainers, podTemplate.initContainers, alike) &&
         impliedRequests(pod.resources) == impliedRequests(podTemplate.resources);
}

// Such as GPUs.
ResourceList devicesOf(const api::PodShape& shape) {
  ResourceList total;
  for (const auto* list : {&shape.containers, &shape.initContainers}) {
    for (const api::ContainerShape& container : *list) {
      for (const auto& [name, amount] : impliedRequests(container.resources)) {
        if (name.find('/') != std::string::npos) total[name] = total[name] + amount;
      }
    }
  }
  return total;
}

// A template from before muster wrote its cost on it gets the benefit of the doubt.
bool isOfAnEqualTemplate(const Member& member, const api::PodTemplate& paid) {
  const std::string_view cost = lookup(member.traits->annotations, kTemplateCost);
  if (member.traits->handMade) return false;
  return cost.empty() ? !paid.annotations.contains(kTemplateCost) : cost == costOf(*paid.shape);
}

// A pod that a controller made from the template has gained defaults and injected containers, so
// only its devices are compared.
bool fitsPodSet(const Group& group, const Member& member, const api::PodSet& podSet) {
  const api::PodShape& asked = *member.traits->shape;
  const api::PodShape& paid = *podSet.podTemplate.shape;
  if (group.id.source == Source::Pod) return true;
  if (group.id.source == Source::Group) return sameRequests(asked, paid);
  if (!costsLikeTemplate(asked, paid) && !isOfAnEqualTemplate(member, podSet.podTemplate)) {
    return false;
  }
  return asked.claimTemplates == paid.claimTemplates && devicesOf(asked) == devicesOf(paid);
}

std::size_t seatingIndex(const Census& census, const Member& member) {
  const auto found = std::ranges::find_if(census.seatings, [&](const Seating& seating) {
    return seating.podSet->name == member.traits->role ||
           (seating.podSet->name == api::kMainPodSet &&
            member.traits->group.parentKind() != nullptr);
  });
  return static_cast<std::size_t>(found - census.seatings.begin());
}

bool countsAsDone(const Group& group, const Member& member) {
  return group.id.source == Source::Group && member.succeeded && !member.traits->serving &&
         member.metadata.hasFinalizer(kManaged);
}

std::string disagreementIn(const std::vector<MemberPtr>& pods) {
  const Member& first = *pods.front();
  for (const MemberPtr& pod : pods) {
    const auto differ = [&](const char* what) {
      return fmt::format("pods {} and {} of its group disagree on {}", first.metadata.key.name,
                         pod->metadata.key.name, what);
    };
    if (pod->traits->total != first.traits->total) return differ(kGroupTotal);
    if (lookup(pod->traits->labels, api::labels::kQueueName) !=
        lookup(first.traits->labels, api::labels::kQueueName)) {
      return differ(api::labels::kQueueName);
    }
  }
  return {};
}

void addPodSets(Blueprint& blueprint) {
  const Traits& first = *blueprint.waiting.front()->traits;
  std::map<std::string_view, std::pair<MemberPtr, std::int32_t>> roles;
  for (const MemberPtr& pod : blueprint.waiting) {
    auto& [sample, count] = roles.try_emplace(pod->traits->role, pod, 0).first->second;
    count = first.fast ? first.total : count + 1;
    if (!sameRequests(*sample->traits->shape, *pod->traits->shape)) {
      blueprint.job.problem =
          fmt::format("pods {} and {} have one {} and different requests",
                      sample->metadata.key.name, pod->metadata.key.name, kRoleHash);
    }
    if (first.fast) break;
  }
  for (const auto& [name, role] : roles) {
    blueprint.samples.push_back(role.first);
    blueprint.job.podSets.push_back(
        {std::string(name), {.shape = role.first->traits->shape}, role.second});
  }
}

}  // namespace

// A StatefulSet adopts a pod that fills one of its places, as after a restore from a backup, and
// disowns or deletes any other that names it as the controller.
void Group::setStrangersAside() {
  if (!parent) return;
  std::erase_if(members, [this](const MemberPtr& member) {
    const Uid& controller = member->traits->controller;
    const bool controlled = id.source == Source::StatefulSet
                                ? controller == parent->job.metadata.uid
                                : !controller.empty();
    if (controlled || !member->gated || !member->traits->handMade) return false;
    strangers.push_back(member);
    return true;
  });
}

std::string Group::workloadName() const {
  if (id.source == Source::Group) return id.key.name;
  if (id.source == Source::Pod) {
    if (members.empty()) return {};
    return generatedWorkloadName(kPod.resource, id.key.name, members.front()->metadata.uid);
  }
  if (!parent) return {};
  const std::string name = id.source == Source::LeaderWorkerSet
                               ? fmt::format("{}-{}", id.key.name, id.index)
                               : id.key.name.str();
  // On a worker, the Workloads have the names that the manager gave them.
  const api::ObjectMeta& meta = parent->job.metadata;
  const Uid origin{std::string(lookup(meta.annotations, api::multikueue::kOriginUid))};
  const bool sent = meta.labels.contains(api::multikueue::kOriginLabel) && !origin.empty();
  return generatedWorkloadName(id.parentKind()->resource, name, sent ? origin : meta.uid);
}

std::unordered_set<Uid> Group::owners() const {
  std::unordered_set<Uid> uids;
  if (!workload) return uids;
  for (const api::OwnerReference& owner : workload->metadata.ownerReferences)
    uids.insert(owner.uid);
  return uids;
}

std::string Group::fence() const {
  std::int64_t evictions = 0;
  for (const api::EvictionCount& each : workload->status.schedulingStats.evictions) {
    evictions += each.count;
  }
  return fmt::format("{}/{}{}", workload->metadata.uid.text, evictions, stage.over ? "/over" : "");
}

const Seating* Census::seatingOf(const Member& member) const {
  const std::size_t index = seatingIndex(*this, member);
  return index < seatings.size() ? &seatings[index] : nullptr;
}

Census censusOf(const Group& group) {
  Census census;
  for (const api::PodSet& podSet : group.workload->spec.podSets)
    census.seatings.push_back({&podSet});
  for (const MemberPtr& member : group.members) {
    const std::size_t index = seatingIndex(census, *member);
    if (index == census.seatings.size()) continue;
    census.seatings[index].succeeded += countsAsDone(group, *member) ? 1 : 0;
    census.seatings[index].live += member->live(group.now) ? 1 : 0;
  }
  const Traits* fitting = nullptr;
  for (const bool gated : {false, true}) {
    for (const MemberPtr& member : group.members) {
      if (member->gated != gated || !member->active()) continue;
      const std::size_t index = seatingIndex(census, *member);
      Seating* seating = index < census.seatings.size() ? &census.seatings[index] : nullptr;
      if (seating == nullptr || (gated && member->traits.get() != fitting &&
                                 !fitsPodSet(group, *member, *seating->podSet))) {
        (gated ? census.misfits : census.surplus).push_back(member.get());
        continue;
      }
      if (gated) fitting = member->traits.get();
      (seating->isFull() ? census.surplus : seating->seated).push_back(member.get());
    }
  }
  const auto& spare = group.workload->status.reclaimablePods;
  for (Seating& seating : census.seatings) {
    const auto stored = std::ranges::find(spare, seating.podSet->name, &api::ReclaimablePod::name);
    seating.allowed = seating.podSet->count -
                      std::max(seating.succeeded, stored == spare.end() ? 0 : stored->count);
  }
  return census;
}

std::optional<Blueprint> blueprintOf(const Group& group) {
  if (group.id.source == Source::ElasticJob) return std::nullopt;
  if (group.id.parentKind() != nullptr) {
    if (!group.parentQueued) return std::nullopt;
    return Blueprint{.job = group.parent->job};
  }
  Blueprint blueprint;
  for (const MemberPtr& member : group.members) {
    if (member->gated && member->active()) blueprint.waiting.push_back(member);
  }
  if (blueprint.waiting.empty()) return std::nullopt;
  const MemberPtr first = blueprint.waiting.front();
  Job& job = blueprint.job;
  job.metadata = first->metadata;
  job.metadata.labels = first->traits->labels;
  job.metadata.annotations = first->traits->annotations;
  job.problem = first->traits->total > 0 ? disagreementIn(blueprint.waiting)
                                         : fmt::format("{} is not a number from 1", kGroupTotal);
  if (!job.problem.empty()) return blueprint;
  const auto total = static_cast<std::size_t>(first->traits->total);
  if (blueprint.waiting.size() < total && !first->traits->fast) return std::nullopt;
  blueprint.waiting.resize(std::min(blueprint.waiting.size(), total));
  addPodSets(blueprint);
  return blueprint;
}

bool sameRequests(const api::PodShape& one, const api::PodShape& other) {
  return one.containers == other.containers && one.initContainers == other.initContainers &&
         one.resources == other.resources && one.claimTemplates == other.claimTemplates;
}

}  // namespace muster::jobs::gated
