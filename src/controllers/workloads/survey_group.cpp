#include "api/well_known.h"
#include "controllers/workloads/surroundings.h"
#include "jobs/placement.h"
#include "lifecycle/state.h"

// The surroundings of a Workload whose pods are gated.
namespace muster::controllers {
namespace {

lifecycle::JobFacts factsOfGroup(const jobs::gated::Standing& standing, bool parented) {
  lifecycle::JobFacts facts{.podsReady = standing.podsReady,
                            .reclaimablePods = standing.reclaimablePods,
                            .restarts = parented,
                            .lacksPods = standing.lacksPods};
  if (const auto& ending = standing.ending) {
    facts.ending = {ending->succeeded ? "Succeeded" : "Failed", ending->message};
  }
  return facts;
}

}  // namespace

Surroundings Surveyor::surveyGroup(const api::Workload& workload, Claim& claim,
                                   const jobs::gated::GroupId& id) {
  const api::ObjectMeta& meta = workload.metadata;
  const Time now = context_.scheduler.now();
  auto found = std::make_shared<GroupSurvey>(GroupSurvey{context_.cluster.gated->group(id, now)});
  const jobs::gated::Group& group = found->group;
  Surroundings around;
  // An evicted group has no owners while it waits for replacements.
  const bool ownersMissing =
      id.source == jobs::gated::Source::Group
          ? group.members.empty() && !meta.ownerReferences.empty() && !group.stage.evicted
          : group.workload.get() != &workload || (!group.parent && group.members.empty());
  if (ownersMissing) {
    around.owner = lookForOwner(workload, claim, id, !group.unqueued.empty());
    around.facts = factsOf(workload, around);
    around.vacated = around.owner == Surroundings::Owner::Gone;
  } else {
    claim.ownerGone = false;
    found->blueprint = jobs::gated::blueprintOf(group);
    const jobs::gated::Standing& standing = found->standing = standingOf(group, found->blueprint);
    if (standing.lookAgain) queue_.addAt(meta.key, *standing.lookAgain);
    around.owner = Surroundings::Owner::Present;
    around.facts = factsOfGroup(standing, group.parent != nullptr);
    around.vacated = standing.vacated;
    if (!standing.started && !standing.ending && lifecycle::mayRun(workload)) {
      around.facts->ending = conflictIn(workload);
    }
    around.group = std::move(found);
  }
  if (around.vacated && lifecycle::isAdmitted(workload.status)) {
    const LivePods live = context_.cluster.livePods(meta.key, {}, now);
    if (live.until) queue_.addAt(meta.key, *live.until);
    around.vacated = !live.any;
  }
  return around;
}

Surroundings::Owner Surveyor::lookForOwner(const api::Workload& workload, const Claim& claim,
                                           const jobs::gated::GroupId& id, bool unqueued) {
  const api::ObjectMeta& meta = workload.metadata;
  if (claim.ownerGone || unqueued || meta.ownerReferences.empty() ||
      lifecycle::isFinished(workload.status)) {
    return Surroundings::Owner::Gone;
  }
  const api::OwnerReference& owner = meta.ownerReferences.front();
  const jobs::gated::Kind* parent = id.parentKind();
  const auto* parents = context_.cluster.gated->parentsOf(id);
  if (parents != nullptr && parents->absent()) return Surroundings::Owner::Gone;
  // The watch brings one that exists, so the question is not asked again at once.
  if (const Time now = context_.scheduler.now(); claim.askOwnerAfter > now) {
    queue_.addAt(meta.key, claim.askOwnerAfter);
    return Surroundings::Owner::Unseen;
  }
  ask(workload, "owner",
      {.resource = parent != nullptr ? parent->resource : api::kPods,
       .key = {meta.key.ns, owner.name}},
      [this, uid = owner.uid, isPod = parent == nullptr](Claim& asked, const Json& object) {
        asked.askOwnerAfter = context_.scheduler.now() + std::chrono::seconds(5);
        asked.ownerGone =
            asText(at(object, "metadata", "uid")) != uid.text ||
            (isPod && asText(at(object, "metadata", "labels", jobs::gated::kManaged)) != "true");
      });
  return Surroundings::Owner::Unseen;
}

std::optional<lifecycle::Cause> Surveyor::conflictIn(const api::Workload& workload) const {
  for (const api::PodSet& podSet : workload.spec.podSets) {
    jobs::Placement placement = jobs::placementOf(podSet.podTemplate);
    const auto added = jobs::addAdmission(placement, podSet.name, workload,
                                          context_.cluster.flavorLookup(), context_.config);
    if (!added) return lifecycle::Cause{"FailedToStart", added.error().message};
  }
  return std::nullopt;
}

}  // namespace muster::controllers
