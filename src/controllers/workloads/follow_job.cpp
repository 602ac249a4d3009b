#include "controllers/workloads/follow_job.h"

#include "api/well_known.h"
#include "controllers/pods/group_drafts.h"
#include "jobs/naming.h"
#include "jobs/placement.h"
#include "jobs/slices.h"
#include "jobs/workload_for_job.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

std::optional<Intent> followGates(const api::Workload& workload, const jobs::Job& job) {
  const char* name = api::annotations::kAdmissionGatedBy;
  const std::string_view gates = lookup(job.metadata.annotations, name);
  if (gates == lookup(workload.metadata.annotations, name)) return std::nullopt;
  Intent intent;
  ensure(intent.body, "metadata", "annotations", name) = gates.empty() ? Json() : Json(gates);
  return intent;
}

}  // namespace

std::optional<Intent> JobFollower::next(const api::Workload& workload, Claim& claim,
                                        const Surroundings& around) {
  const api::ObjectMeta& meta = workload.metadata;
  if (meta.deletionTimestamp) return std::nullopt;
  if ((around.group && around.group->standing.unwanted) || isInTheWay(workload)) {
    return Intent{.verb = kube::Verb::Delete};
  }
  if (lifecycle::isFinished(workload.status)) return std::nullopt;
  if (around.group) return followGroup(workload, claim, *around.group);
  if (meta.controller() == nullptr && around.owner == Surroundings::Owner::None) {
    if (const JobPtr claimant = context_.cluster.claimantOf(meta.key)) {
      return Intent{.body = jobs::adoptionPatch(*claimant, workload)};
    }
  }
  if (!around.job) return followPriority(workload, claim, nullptr);
  const jobs::Job& job = *around.job;
  if (around.facts->ending || job.metadata.deletionTimestamp) return std::nullopt;

  const bool unqueued =
      context_.cluster.manages(job) == false && !lifecycle::isReserved(workload.status);
  if (unqueued || (context_.cluster.workloadOf(job).get() != &workload && !around.replaces)) {
    return tellingJob({.verb = kube::Verb::Delete}, job,
                      {"DeletedWorkload", "Deleted the unused Workload " + meta.key.text()});
  }
  if (around.drifted) return mendDrift(workload, around);
  if (auto intent = shrinkSlice(workload, job)) return intent;
  if (jobs::prebuiltWorkloadName(job.metadata).empty()) {
    if (auto intent = followGates(workload, job)) return intent;
  }
  return followPriority(workload, claim, &job);
}

std::optional<Intent> JobFollower::mendDrift(const api::Workload& workload,
                                             const Surroundings& around) {
  const jobs::Job& job = *around.job;
  const Key& key = workload.metadata.key;
  // What a job needs is only known once it has been restored.
  const bool reserved = lifecycle::isReserved(workload.status);
  if (job.stopping || job.incomplete || (reserved && lifecycle::isEvicted(workload.status))) {
    return std::nullopt;
  }
  if (reserved) {
    return tellingJob({.verb = kube::Verb::Delete}, job,
                      {"DeletedWorkload", "Deleted Workload " + key.text() +
                                              ", whose quota no longer matches the job"});
  }
  if (!job.suspended || jobs::isPlaced(job, workload)) return std::nullopt;
  auto templates = templates_.get(*around.kind, job, queue_, key);
  if (!templates) return std::nullopt;
  return tellingJob({.body = jobs::workloadSpecPatch(job, *std::move(templates))}, job,
                    {"UpdatedWorkload", "Updated Workload " + key.text() + " to match the job"});
}

std::optional<Intent> JobFollower::followGroup(const api::Workload& workload, Claim& claim,
                                               const GroupSurvey& found) {
  const auto& [group, blueprint, standing] = found;
  if (standing.owners) return Intent{.body = jobs::gated::ownersPatch(*standing.owners)};
  if (!blueprint) return followPriority(workload, claim, nullptr);
  if (standing.outdated) {
    whole_.expire();
    const auto wanted =
        draftGroupWorkload(context_, whole_, group, *blueprint, {}, queue_, workload.metadata.key);
    if (!wanted) return std::nullopt;
    return Intent{.body = jobs::workloadSpecPatch(at(*wanted, "spec"))};
  }
  if (auto intent = followGates(workload, blueprint->job)) return intent;
  return followPriority(workload, claim, &blueprint->job);
}

std::optional<Intent> JobFollower::shrinkSlice(const api::Workload& workload,
                                               const jobs::Job& job) {
  if (!jobs::isSlice(workload) || !lifecycle::mayRun(workload) || job.suspended ||
      !context_.cluster.gated) {
    return std::nullopt;
  }
  const jobs::gated::Group group =
      context_.cluster.gated->group(*GatedPods::groupOf(workload), context_.scheduler.now());
  if (group.workload.get() != &workload) return std::nullopt;
  const jobs::gated::Census census = jobs::gated::censusOf(group);
  std::vector<std::int32_t> counts;
  for (std::size_t index = 0; index < census.seatings.size(); ++index) {
    const jobs::gated::Seating& seating = census.seatings[index];
    counts.push_back(
        std::min(seating.podSet->count, std::max(job.podSets[index].count, seating.live)));
  }
  for (const auto& member : group.members) {
    if (member->deleting() && member->live(group.now)) {
      queue_.addAt(workload.metadata.key, *member->metadata.deletionTimestamp);
    }
  }
  if (std::ranges::equal(counts, workload.spec.podSets, {}, {}, &api::PodSet::count)) {
    return std::nullopt;
  }
  whole_.expire();
  const Json* stored =
      whole_.get(context_.cluster.workloads, workload.metadata, queue_, workload.metadata.key);
  if (stored == nullptr) return std::nullopt;
  Intent intent;
  JsonArray& podSets = ensure(intent.body, "spec", "podSets").emplace_array();
  podSets = items(at(*stored, "spec", "podSets"));
  for (std::size_t index = 0; index < std::min(podSets.size(), counts.size()); ++index) {
    ensure(podSets[index], "count") = counts[index];
  }
  whole_.drop(workload.metadata.uid);
  return intent;
}

bool JobFollower::isInTheWay(const api::Workload& workload) const {
  const api::OwnerReference* owner = workload.metadata.controller();
  if (!jobs::isReplaced(workload) || owner == nullptr) return false;
  return std::ranges::all_of(context_.cluster.workloadsOwnedBy(owner->uid),
                             [](const WorkloadPtr& slice) { return jobs::isReplaced(*slice); });
}

std::optional<Intent> JobFollower::followPriority(const api::Workload& workload, Claim& claim,
                                                  const jobs::Job* job) const {
  const auto& current = workload.spec.priorityClassRef;
  const bool hasClass = current && current->isWorkloadPriorityClass();
  std::string name(job != nullptr ? lookup(job->metadata.labels, api::labels::kPriorityClass) : "");
  // With quota held, the priority may only move from one WorkloadPriorityClass to another.
  if (name.empty() || (!hasClass && lifecycle::isReserved(workload.status))) {
    if (!hasClass) return std::nullopt;
    name = current->name;
  }
  const auto wanted = context_.cluster.workloadPriorityClasses.find({"", name});
  if (!wanted) return std::nullopt;
  if (hasClass && current->name == name &&
      (!claim.followClass || workload.spec.priority == wanted->value)) {
    claim.followClass = false;
    return std::nullopt;
  }
  return Intent{
      .body = jobs::priorityPatch({api::PriorityClassRef::forWorkloads(name), wanted->value})};
}

Intent JobFollower::tellingJob(Intent intent, const jobs::Job& job, api::Event event) {
  const api::ObjectMeta identity{job.metadata.key, job.metadata.uid, job.metadata.resourceVersion};
  intent.done = [this, adapter = job.adapter, identity,
                 event = std::move(event)](const kube::Outcome& outcome) {
    templates_.drop(identity.uid);
    if (outcome.kind != kube::Outcome::Kind::Done) return;
    context_.events.record(adapter->resource(), identity, event);
  };
  return intent;
}

}  // namespace muster::controllers
