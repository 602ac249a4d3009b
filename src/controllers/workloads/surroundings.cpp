#include "controllers/workloads/surroundings.h"

#include <algorithm>

#include "api/well_known.h"
#include "controllers/multikueue/multikueue_controller.h"
#include "jobs/naming.h"
#include "jobs/placement.h"
#include "jobs/slices.h"
#include "jobs/workload_for_job.h"
#include "lifecycle/dispatch.h"
#include "lifecycle/state.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

using Owner = Surroundings::Owner;

// A job that was admitted in part counts from its own size, the Workload from the full one.
std::vector<api::ReclaimablePod> reclaimableOf(const jobs::Job& job,
                                               const api::Workload& workload) {
  std::vector<api::ReclaimablePod> spare = job.reclaimablePods;
  for (api::ReclaimablePod& pods : spare) {
    const auto wanted = std::ranges::find(job.podSets, pods.name, &api::PodSet::name);
    const auto stored = std::ranges::find(workload.spec.podSets, pods.name, &api::PodSet::name);
    if (wanted == job.podSets.end() || stored == workload.spec.podSets.end()) return {};
    pods.count = std::max(0, stored->count - (wanted->count - pods.count));
  }
  return spare;
}

bool isRetired(const api::Workload& workload) {
  return lifecycle::isFinished(workload.status) &&
         !workload.metadata.hasFinalizer(api::kResourceInUseFinalizer);
}

// A manager sends pods, or their parent, only once their Workload is admitted.
bool awaitsItsPods(const Context& context, const api::Workload& workload,
                   const jobs::gated::GroupId& id) {
  if (!lifecycle::isFromAManager(workload.metadata) || !workload.metadata.ownerReferences.empty()) {
    return false;
  }
  const jobs::gated::Group group = context.cluster.gated->group(id, context.scheduler.now());
  return id.parentKind() != nullptr ? group.workload.get() != &workload : group.members.empty();
}

}  // namespace

Surroundings Surveyor::survey(const api::Workload& workload, Claim& claim) {
  Surroundings around = surveyHere(workload, claim);
  if (context_.multiKueue != nullptr) around.dispatch = context_.multiKueue->dispatchOf(workload);
  if (!around.dispatch) return around;
  const lifecycle::Dispatch& dispatch = *around.dispatch;
  around.vacated = around.vacated && !dispatch.occupies;
  if (!around.facts) return around;
  lifecycle::JobFacts& facts = *around.facts;
  facts.podsReady = dispatch.podsReady.value_or(facts.podsReady);
  if (!facts.ending) facts.ending = dispatch.ending;
  // A job's next run starts from nothing, whatever its status has counted.
  if (around.job && lifecycle::evictionsOf(workload.status) > 0) facts.reclaimablePods.clear();
  return around;
}

Surroundings Surveyor::surveyHere(const api::Workload& workload, Claim& claim) {
  if (const auto id = jobs::gated::groupOfWorkload(workload.metadata);
      id && jobs::gated::queuesPods(context_.config) && !awaitsItsPods(context_, workload, *id)) {
    return surveyGroup(workload, claim, *id);
  }
  Surroundings around;
  if (!isRetired(workload)) findOwner(workload, claim, around);
  around.drifted = around.job && jobs::hasDrifted(*around.job, workload);
  if (around.owner != Owner::None) around.facts = factsOf(workload, around);
  if (jobs::isSlice(workload)) {
    if (around.job) surveySlice(workload, around);
    // Its pods have passed to the next slice.
    around.vacated = jobs::isReplaced(workload);
    if (around.vacated) return around;
  }

  const api::WorkloadStatus& status = workload.status;
  const bool leaving = workload.metadata.deletionTimestamp || lifecycle::isFinished(status) ||
                       (lifecycle::isReserved(status) &&
                        (lifecycle::isEvicted(status) || !lifecycle::isAdmitted(status)));
  if (leaving && hasStopped(workload, around)) {
    around.vacated = isVacated(workload, claim, around);
  } else {
    claim.podsListed = false;
  }
  return around;
}

void Surveyor::findOwner(const api::Workload& workload, const Claim& claim, Surroundings& around) {
  const api::ObjectMeta& meta = workload.metadata;
  const api::OwnerReference* owner = meta.controller();
  if (owner == nullptr) {
    // Deleting a job with --cascade=orphan leaves only its label.
    if (meta.ownerReferences.empty() && meta.labels.contains(api::labels::kJobUid)) {
      around.owner = Owner::Gone;
    }
    return;
  }
  around.kind = context_.cluster.kindOf(*owner);
  if (around.kind == nullptr) return;
  around.jobUid = owner->uid;
  const Key key{meta.key.ns, owner->name};
  if (JobPtr job = around.kind->cache.find(key); job && job->metadata.uid == owner->uid) {
    around.owner = Owner::Present;
    around.job = std::move(job);
    return;
  }
  around.owner = claim.ownerGone || around.kind->cache.absent() ? Owner::Gone : Owner::Unseen;
  if (around.owner == Owner::Gone) return;
  ask(workload, "owner", {.resource = around.kind->adapter.resource(), .key = key},
      [kind = around.kind, uid = owner->uid](Claim& asked, const Json& job) {
        asked.ownerGone = asText(at(job, "metadata", "uid")) != uid.text;
        if (!asked.ownerGone) kind->cache.observe(job);
      });
}

void Surveyor::surveySlice(const api::Workload& workload, Surroundings& around) const {
  const WorkloadPtr current = context_.cluster.workloadOf(*around.job);
  if (!current || current.get() == &workload) return;
  if (jobs::replaces(*current, workload)) {
    around.facts->ending = {jobs::kSliceReplaced, "Replaced by " + current->metadata.key.name};
  } else if (lifecycle::mayRun(*current) && !around.drifted &&
             jobs::isNextSlice(*around.job, workload, *current)) {
    around.replaces = current;
  }
}

lifecycle::JobFacts Surveyor::factsOf(const api::Workload& workload,
                                      const Surroundings& around) const {
  if (around.owner == Owner::Gone) return {{{"OwnerNotFound", "Its job no longer exists"}}};
  if (around.owner == Owner::Unseen || around.drifted) {
    lifecycle::JobFacts unchanged{
        .podsReady = api::isConditionTrue(workload.status.conditions, api::conditions::kPodsReady),
        .reclaimablePods = workload.status.reclaimablePods};
    if (!around.job) return unchanged;
    const jobs::Job& job = *around.job;
    if (!job.ending && !job.stopping && !job.incomplete &&
        !jobs::prebuiltWorkloadName(job.metadata).empty()) {
      unchanged.ending = {"OutOfSync", "The prebuilt Workload does not match its job"};
    }
    if (!job.ending) return unchanged;
  }
  const jobs::Job& job = *around.job;
  lifecycle::JobFacts facts{.podsReady = job.podsReady,
                            .reclaimablePods = reclaimableOf(job, workload),
                            .restarts = job.restarts || jobs::isSlice(workload)};
  if (job.ending) {
    facts.ending = {job.ending->succeeded ? "Succeeded" : "Failed", job.ending->message};
  } else if (job.suspended && !job.stopping && lifecycle::mayRun(workload)) {
    const auto placements =
        jobs::admittedPlacements(job, workload, context_.cluster.flavorLookup(), context_.config);
    if (!placements) facts.ending = {"FailedToStart", placements.error().message};
  }
  return facts;
}

bool Surveyor::hasStopped(const api::Workload& workload, const Surroundings& around) const {
  if (!around.job) return around.owner != Owner::Unseen;
  const jobs::Job& job = *around.job;
  if (job.ending || job.metadata.deletionTimestamp) return true;
  // One that the job does not go by never started it.
  if (context_.cluster.workloadOf(job).get() != &workload) return true;
  if (!lifecycle::isReserved(workload.status) && context_.cluster.manages(job) == false) {
    return !job.stopping;
  }
  // The Workload is the only record of the job's own templates, so it stays until they are back.
  if (workload.metadata.deletionTimestamp && (job.stopping || jobs::isPlaced(job, workload))) {
    return false;
  }
  return job.suspended &&
         (!lifecycle::isAdmitted(workload.status) || runs_.fenced.contains(job.metadata.uid));
}

bool Surveyor::isVacated(const api::Workload& workload, Claim& claim, const Surroundings& around) {
  // No pod was started under it.
  if (!lifecycle::isAdmitted(workload.status)) return true;
  const Key& key = workload.metadata.key;
  const LivePods live = context_.cluster.livePods({key.ns, jobs::originOf(workload)}, around.jobUid,
                                                  context_.scheduler.now());
  if (live.until) queue_.addAt(key, *live.until);
  if (live.any) return false;
  if (around.owner == Owner::None || claim.podsListed) return true;
  if (around.job && around.job->ending && !around.job->reportsPods) return true;

  // The pod cache may not have heard of the job's pods yet.
  ask(workload, "pods",
      {.verb = kube::Verb::List,
       .resource = api::kPods,
       .key = {key.ns, ""},
       .labelSelector = around.kind != nullptr
                            ? around.kind->adapter.podSelector(workload.metadata.controller()->name,
                                                               around.jobUid)
                            : api::labels::kPodSet,
       .fieldSelector = kUnendedPods},
      [this](Claim& asked, const Json& list) {
        for (const Json& pod : items(at(list, "items"))) context_.cluster.pods.observe(pod);
        asked.podsListed = true;
      });
  return false;
}

void Surveyor::ask(const api::Workload& workload, std::string_view question, kube::Request request,
                   std::function<void(Claim&, const Json&)> settle) {
  const api::ObjectMeta& meta = workload.metadata;
  context_.reader.read(fmt::format("{} of {}", question, meta.uid.text), std::move(request),
                       [this, key = meta.key, uid = meta.uid,
                        settle = std::move(settle)](const Result<Json>& answer) {
                         if (!answer) {
                           log::warning(
                               "cannot check on the job of Workload {}, and will try again: {}",
                               key.text(), answer.error().message);
                           return queue_.addAfter(key, std::chrono::seconds(2));
                         }
                         if (Claim* claim = findClaim_(key, uid)) settle(*claim, *answer);
                         queue_.add(key);
                       });
}

}  // namespace muster::controllers
