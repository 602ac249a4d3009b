#include "jobs/gated/standing.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "base/patch.h"
#include "jobs/naming.h"
#include "jobs/template_json.h"
#include "jobs/topology.h"

namespace muster::jobs::gated {
namespace {

// How long an evicted group that has no pod left keeps its place for replacements.
constexpr Duration kWaitForReplacements = std::chrono::minutes(10);

template <class Test>
bool anyMember(const Group& group, Test test) {
  return std::ranges::any_of(group.members, [&](const MemberPtr& member) { return test(*member); });
}

bool waits(const Member& member) {
  return member.gated && member.active();
}

// Once it runs, only what its quota was counted from matters. It may then shrink, unless it runs on
// a worker, which would keep every pod.
bool asksForOther(const Job& wanted, const api::Workload& workload, bool runs) {
  const api::WorkloadSpec& spec = workload.spec;
  const bool mayShrink = runs && !workload.status.clusterName;
  if (spec.queueName != lookup(wanted.metadata.labels, api::labels::kQueueName)) return true;
  if (!runs && spec.maximumExecutionTimeSeconds != maximumExecutionTime(wanted.metadata)) {
    return true;
  }
  return !std::ranges::equal(
      wanted.podSets, spec.podSets, [&](const api::PodSet& asked, const api::PodSet& stored) {
        const api::PodShape& one = *asked.podTemplate.shape;
        const api::PodShape& other = *stored.podTemplate.shape;
        return asked.name == stored.name &&
               (mayShrink ? asked.count <= stored.count : asked.count == stored.count) &&
               (runs ? sameRequests(one, other) : one == other);
      });
}

void noteVacancy(const Group& group, Standing& standing) {
  const bool endsPods = group.stage.over && group.id.parentKind() == nullptr;
  const std::unordered_set<Uid> owners = endsPods ? group.owners() : std::unordered_set<Uid>();
  const std::string fence = group.fence();
  standing.vacated = true;
  for (const MemberPtr& member : group.members) {
    const bool live = member->live(group.now);
    if (live && member->deleting()) {
      standing.lookAgain =
          std::min(standing.lookAgain.value_or(Time::max()), *member->metadata.deletionTimestamp);
    }
    const bool unfenced = group.stage.admitted && member->fence != fence;
    if ((live && member->traits->reviewed) ||
        (waits(*member) && (unfenced || owners.contains(member->metadata.uid)))) {
      standing.vacated = false;
    }
  }
}

bool allReady(const Seating& seating, std::int32_t needed) {
  return std::ranges::count(seating.seated, true, &Member::ready) + seating.succeeded >= needed;
}

void judgeParented(const Group& group, const Census& census,
                   const std::optional<Blueprint>& blueprint, Standing& standing) {
  const bool wanted = group.id.index < group.parent->groups ||
                      anyMember(group, [](const Member& member) { return member.active(); });
  standing.unwanted = !blueprint || !wanted;
  if (standing.unwanted || group.parent->groups == 0) return;
  const Job& job = blueprint->job;
  if (group.stage.over) {
    // It could not start, and an edit is another try.
    standing.unwanted = asksForOther(job, *group.workload, false);
    return;
  }
  const bool runs = group.stage.reserved && (group.stage.admitted || standing.started);
  const bool differs = asksForOther(job, *group.workload, runs);
  standing.outdated = differs && !group.stage.reserved && job.problem.empty();
  standing.admissible = !differs && job.problem.empty() && !job.metadata.deletionTimestamp;
  // A rollout reaches the groups one by one, and each runs on until then.
  standing.unwanted = differs && group.stage.reserved && !group.stage.evicted &&
                      (anyMember(group, waits) || !standing.started);
  standing.podsReady = true;
  for (std::size_t index = 0; index < census.seatings.size(); ++index) {
    const Seating& seating = census.seatings[index];
    const std::int32_t needed = differs ? seating.allowed : job.podSets[index].count;
    standing.podsReady = standing.podsReady && allReady(seating, needed);
    const std::int32_t spare = seating.podSet->count - std::max(needed, seating.live);
    if (spare > 0) standing.reclaimablePods.push_back({seating.podSet->name, spare});
  }
}

std::optional<Ending> endingOfGroup(const Group& group, const Census& census) {
  if (group.id.source == Source::Pod) {
    const Member& pod = *group.members.front();
    if (!pod.terminal) return std::nullopt;
    return Ending{pod.succeeded, pod.succeeded ? "The pod has succeeded" : "The pod has failed"};
  }
  std::int64_t succeeded = 0;
  std::int64_t total = 0;
  for (const Seating& seating : census.seatings) {
    succeeded += std::min(seating.succeeded, seating.podSet->count);
    total += seating.podSet->count;
  }
  const bool givenUp = !anyMember(group, [](const Member& pod) {
    return !pod.terminal;
  }) && anyMember(group, [](const Member& pod) {
    return !pod.traits->retriable && !pod.traits->serving && pod.metadata.hasFinalizer(kManaged);
  });
  if (!givenUp && (succeeded == 0 || succeeded < total)) return std::nullopt;
  return Ending{true, fmt::format("{} of {} pods have succeeded", succeeded, total)};
}

// The garbage collector deletes a Workload once all its owners are gone. So replacements become
// owners, and an evicted group sheds those that are being deleted.
void noteOwners(const Group& group, const Census& census, Standing& standing) {
  const std::unordered_set<Uid> owners = group.owners();
  std::vector<const Member*> wanted;
  bool changed = false;
  for (const Seating& seating : census.seatings) {
    for (const Member* member : seating.seated) {
      if (owners.contains(member->metadata.uid)) continue;
      wanted.push_back(member);
      changed = true;
    }
  }
  for (const MemberPtr& member : group.members) {
    if (!owners.contains(member->metadata.uid)) continue;
    if (group.stage.evicted && member->deleting()) {
      changed = true;
    } else {
      wanted.push_back(member.get());
    }
  }
  if (changed) standing.owners = std::move(wanted);
}

void noteAbandonment(const Group& group, Standing& standing) {
  const api::Workload& workload = *group.workload;
  if (group.stage.over) {
    // Its name is needed for another run of the group.
    standing.unwanted =
        !workload.metadata.hasFinalizer(api::kResourceInUseFinalizer) && anyMember(group, waits);
    return;
  }
  if (!group.stage.evicted || group.stage.reserved || !group.members.empty()) return;
  const Time deadline = api::findCondition(workload.status.conditions, api::conditions::kEvicted)
                            ->lastTransitionTime +
                        kWaitForReplacements;
  standing.unwanted = deadline <= group.now;
  if (!standing.unwanted) standing.lookAgain = deadline;
}

void judgePods(const Group& group, const Census& census, const std::optional<Blueprint>& blueprint,
               Standing& standing) {
  standing.ending = endingOfGroup(group, census);
  bool full = true;
  standing.podsReady = true;
  for (const Seating& seating : census.seatings) {
    full = full && seating.isFull();
    standing.podsReady = standing.podsReady && allReady(seating, seating.podSet->count);
    if (seating.succeeded > 0) {
      standing.reclaimablePods.push_back(
          {seating.podSet->name, std::min(seating.succeeded, seating.podSet->count)});
    }
  }
  standing.outdated = blueprint && blueprint->job.problem.empty() && !group.stage.reserved &&
                      standing.reclaimablePods.empty() &&
                      asksForOther(blueprint->job, *group.workload, false);
  const bool fast =
      anyMember(group, [](const Member& pod) { return waits(pod) && pod.traits->fast; });
  standing.admissible = !standing.outdated && (full || fast);
  if (group.id.source != Source::Group) return;
  standing.lacksPods = !full && (!fast || group.stage.evicted);
  if (!group.stage.over) noteOwners(group, census, standing);
  noteAbandonment(group, standing);
}

Json plainOwner(const api::Resource& kind, const api::ObjectMeta& owner) {
  return JsonObject{{"apiVersion", kind.apiVersion()},
                    {"kind", kind.kind},
                    {"name", owner.key.name},
                    {"uid", owner.uid.text}};
}

Json templateOfPod(const Json& pod) {
  Json podTemplate;
  ensure(podTemplate, "spec") = at(pod, "spec");
  releasePod(podTemplate);
  dropEmptyPlacement(podTemplate);
  return workloadTemplate(podTemplate);
}

}  // namespace

Standing standingOf(const Group& group, const std::optional<Blueprint>& blueprint) {
  Standing standing;
  standing.started = anyMember(group, [&](const Member& pod) { return pod.live(group.now); });
  noteVacancy(group, standing);
  const Census census = censusOf(group);
  if (group.parent) {
    judgeParented(group, census, blueprint, standing);
  } else {
    judgePods(group, census, blueprint, standing);
  }
  return standing;
}

Json newGroupWorkload(const Group& group, const Blueprint& blueprint,
                      const std::vector<const Json*>& objects, const Priority& priority,
                      const api::Config& config) {
  const Kind* parent = group.id.parentKind();
  Job job = blueprint.job;
  JsonArray templates;
  if (parent != nullptr) {
    for (const Role& role : rolesOf(*parent, *objects.front()).all) {
      templates.push_back(workloadTemplate(role.podTemplate));
    }
  } else {
    // The cache has only some of a pod's labels and annotations.
    const api::ObjectMeta sample = api::readMetadata(*objects.front());
    job.metadata.labels.insert(sample.labels.begin(), sample.labels.end());
    for (const auto& entry : sample.annotations) {
      if (entry.first != api::annotations::kAdmissionGatedBy)
        job.metadata.annotations.insert(entry);
    }
    for (std::size_t index = 0; index < objects.size(); ++index) {
      templates.push_back(templateOfPod(*objects[index]));
      const StringMap annotations = api::readMetadata(*objects[index]).annotations;
      job.podSets[index].topologyRequest =
          topologyRequestOf({.annotations = annotations}, rankingOfPod(annotations));
    }
  }
  const api::Resource& kind = (parent != nullptr ? *parent : kPod).resource;
  Json workload = newWorkload(kind, job, std::move(templates), priority, config);
  Json& metadata = ensure(workload, "metadata");
  ensure(metadata, "name") = group.workloadName();
  // Without this mark, Kueue does not look at the pods again when their Workload changes.
  if (group.id.source != Source::Pod) ensure(metadata, "annotations", kIsGroupWorkload) = "true";
  if (parent != nullptr) {
    ensure(metadata, "ownerReferences").emplace_array().push_back(plainOwner(kind, job.metadata));
    ensure(metadata, "annotations", kOwnerKind) = kind.apiVersion() + ", Kind=" + kind.kind;
    ensure(metadata, "annotations", kOwnerName) = group.id.key.name;
    if (parent == &kLeaderWorkerSet) {
      ensure(metadata, "annotations", kGroupIndex) = std::to_string(group.id.index);
    }
  } else if (group.id.source == Source::Group) {
    ensure(metadata, "labels").get_object().erase(api::labels::kJobUid);
    std::vector<const Member*> owners;
    owners.reserve(blueprint.waiting.size());
    for (const MemberPtr& member : blueprint.waiting) owners.push_back(member.get());
    applyMergePatch(workload, ownersPatch(owners));
  }
  return workload;
}

Json ownersPatch(const std::vector<const Member*>& owners) {
  Json patch;
  JsonArray& list = ensure(patch, "metadata", "ownerReferences").emplace_array();
  for (const Member* owner : owners) list.push_back(plainOwner(kPod.resource, owner->metadata));
  return patch;
}

}  // namespace muster::jobs::gated
