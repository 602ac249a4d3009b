#include "controllers/jobs/job_controller.h"

#include <algorithm>

#include "api/well_known.h"
#include "base/patch.h"
#include "jobs/admission.h"
#include "jobs/naming.h"
#include "jobs/placement.h"
#include "jobs/slices.h"
#include "lifecycle/state.h"

namespace muster::controllers {

JobController::JobController(Context& context, JobKind& kind, TemplateBuffer& templates,
                             RunLog& runs)
    : context_(context),
      kind_(kind),
      templates_(templates),
      runs_(runs),
      queue_(context.scheduler, context.wake),
      writer_(context, kind.cache, queue_),
      creator_(context, queue_, [&templates](const Uid& job) { templates.drop(job); }),
      whole_(context) {
  subscribe();
  std::vector<JobPtr> all;
  kind.cache.forEach([&](const JobPtr& job) { all.push_back(job); });
  std::ranges::stable_sort(all, {},
                           [](const JobPtr& job) { return job->metadata.creationTimestamp; });
  for (const JobPtr& job : all) {
    noteFence(*job);
    queue_.add(job->metadata.key);
  }
}

void JobController::subscribe() {
  Cluster& cluster = context_.cluster;
  // Only a new job is sure to need its templates. Any other asks for them when it does.
  kind_.tap = [this](const jobs::Job& job, const Json& object) {
    if (job.suspended && !kind_.cache.find(job.metadata.key) &&
        jobs::isQueued(job.metadata, context_.config)) {
      templates_.offer(job, object);
    }
  };
  kind_.cache.onChange([this](const JobPtr& before, const JobPtr& after) {
    if (after) {
      noteFence(*after);
    } else {
      runs_.fenced.erase(before->metadata.uid);
      templates_.drop(before->metadata.uid);
    }
    queue_.add((after ? after : before)->metadata.key);
  });
  cluster.namespaces.onChange([this](const auto& before, const auto& after) {
    if (!after || (before && before->metadata.labels == after->metadata.labels)) return;
    kind_.cache.forEachIn(after->metadata.key.name,
                          [this](const jobs::Job& job) { queue_.add(job.metadata.key); });
  });
  // For a Workload that is gone or has a new owner. The Workload controller tells of the others.
  cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr&) {
    if (!before) return;
    revisitOwnerOf(*before);
    if (before->metadata.controller() != nullptr) return;
    for (const JobPtr& job :
         kind_.cache.byIndex(kind_.byPrebuiltWorkload, before->metadata.key.text())) {
      queue_.add(job->metadata.key);
    }
  });
  const auto retry = [this](const auto&, const auto&) { creator_.retryBlocked(); };
  cluster.priorityClasses.onChange(retry);
  cluster.workloadPriorityClasses.onChange(retry);
}

void JobController::noteFence(const jobs::Job& job) {
  if (!job.suspended) {
    runs_.fenced.erase(job.metadata.uid);
  } else if (job.stopping) {
    runs_.fenced.insert(job.metadata.uid);
  }
}

void JobController::revisitOwnerOf(const api::Workload& workload) {
  const api::OwnerReference* owner = workload.metadata.controller();
  if (owner != nullptr && context_.cluster.kindOf(*owner) == &kind_) {
    queue_.add({workload.metadata.key.ns, owner->name});
  }
}

void JobController::reconcileWaiting() {
  for (const Key& key : queue_.take()) reconcile(key);
  whole_.expire();
}

void JobController::reconcile(const Key& key) {
  const JobPtr job = kind_.cache.find(key);
  if (!job) {
    creator_.settle(key);
    return writer_.forget(key);
  }
  const WorkloadPtr workload = context_.cluster.workloadOf(*job);
  // A job that holds quota is seen through to its end, whatever its labels say by then.
  const std::optional<bool> queued = context_.cluster.manages(*job);
  const bool managed = queued == true || (workload && lifecycle::isReserved(workload->status));
  if (!queued && job->metadata.controller() != nullptr) {
    queue_.addAfter(key, std::chrono::seconds(2));
  }
  const bool over = job->ending || job->metadata.deletionTimestamp;
  const bool stops = !over && (managed || job->stopping) && mustStop(*job, workload.get());

  if (managed && !over && !stops && !workload && needsWorkload(*job)) {
    createWorkload(*job);
  } else if (over || !workload || !createNextSlice(*job, *workload)) {
    creator_.settle(key);
    if (!workload) templates_.drop(job->metadata.uid);
  }

  if (stops) return stop(*job, workload.get());
  if (!over && job->suspended && isCleared(*job, workload.get())) {
    // The admission pays for one set of pods, so those of an earlier run must be gone.
    const Key started{key.ns, jobs::originOf(*workload)};
    if (!context_.cluster.livePods(started, job->metadata.uid, context_.scheduler.now()).any) {
      return start(*job, *workload);
    }
    queue_.addAfter(key, std::chrono::seconds(1));
  }
  writer_.settle(key);
}

bool JobController::isCleared(const jobs::Job& job, const api::Workload* workload) const {
  return workload != nullptr && runs_.clears(*workload) && !jobs::hasDrifted(job, *workload);
}

bool JobController::mustStop(const jobs::Job& job, const api::Workload* workload) const {
  if (job.stopping && job.suspended) return true;
  if (workload == nullptr && job.metadata.annotations.contains(jobs::kAdopted) &&
      context_.cluster.admittedUnclaimed(jobs::workloadKeyOf(job))) {
    return false;
  }
  if (workload == nullptr)
    return !job.suspended || jobs::isPlaced(job, jobs::workloadKeyOf(job).name);
  if (lifecycle::mayRun(*workload)) {
    return jobs::overrunsAdmission(job, *workload) || racedItsAdmission(job, *workload);
  }
  // Even a suspended job is stopped once, since a start that this or a former leader sent may still
  // be on its way.
  return !job.suspended || jobs::isPlaced(job, *workload) ||
         (lifecycle::isAdmitted(workload->status) && !runs_.fenced.contains(job.metadata.uid));
}

// What another controller admitted, or `muster adopt` found running, stays where it is.
bool JobController::racedItsAdmission(const jobs::Job& job, const api::Workload& workload) const {
  if (job.suspended || jobs::isPlaced(job, workload) || job.incomplete ||
      job.metadata.annotations.contains(jobs::kAdopted) ||
      lifecycle::trueCondition(workload.status, api::conditions::kAdmitted)->lastTransitionTime <=
          leadingSince_) {
    return false;
  }
  const auto wanted =
      jobs::admittedPlacements(job, workload, context_.cluster.flavorLookup(), context_.config);
  return wanted && !std::ranges::equal(*wanted, job.podSets, {}, &jobs::Placement::nodeSelector,
                                       [](const api::PodSet& podSet) -> const StringMap& {
                                         return podSet.podTemplate.shape->nodeSelector;
                                       });
}

void JobController::start(const jobs::Job& job, const api::Workload& workload) {
  const auto placements =
      jobs::admittedPlacements(job, workload, context_.cluster.flavorLookup(), context_.config);
  // The Workload's controller finishes it as FailedToStart.
  if (!placements) return writer_.settle(job.metadata.key);
  runs_.fenced.erase(job.metadata.uid);
  send(
      job, kind_.adapter.start(job, *placements),
      api::Event{"Started", "Admitted by ClusterQueue " + workload.status.admission->clusterQueue});
}

void JobController::stop(const jobs::Job& job, const api::Workload* workload) {
  std::optional<api::Event> event;
  if (!job.suspended) event = {"Stopped", lifecycle::whyStopped(workload)};
  send(job, kind_.adapter.stop(job, jobs::originalPlacements(job, workload)), std::move(event));
}

void JobController::send(const jobs::Job& job, jobs::Patch patch, std::optional<api::Event> event) {
  const Key& key = job.metadata.key;
  if (patch.edit) {
    const Json* stored = whole_.get(kind_.cache, job.metadata, queue_, key);
    // A start that is still queued must not leave while a stop is being prepared.
    if (stored == nullptr) return writer_.withdraw(key);
    const Json before = kind_.joined(*stored);
    Json after = before;
    patch.edit(after);
    patch.body = mergePatchBetween(before, after);
  }
  Intent intent{.subresource = std::move(patch.subresource), .body = std::move(patch.body)};
  if (event && intent.subresource.empty()) intent.events.push_back(*std::move(event));
  writer_.write(job.metadata, std::move(intent));
}

void JobController::createWorkload(const jobs::Job& job) {
  const Key& key = job.metadata.key;
  creator_.create(key, kind_.adapter.resource(), job,
                  [&](const jobs::Priority& priority) -> std::optional<Json> {
                    auto templates = templates_.get(kind_, job, queue_, key);
                    if (!templates) return std::nullopt;
                    return jobs::newWorkload(job, *std::move(templates), priority, context_.config);
                  });
}

bool JobController::createNextSlice(const jobs::Job& job, const api::Workload& current) {
  const std::vector<api::PodSet> grown = jobs::grownPodSets(job, current);
  if (grown.empty() || job.suspended || !lifecycle::mayRun(current) ||
      jobs::hasDrifted(job, current)) {
    return false;
  }
  const Key& key = job.metadata.key;
  for (const WorkloadPtr& other : context_.cluster.workloadsOwnedBy(job.metadata.uid)) {
    const bool namesake = other->metadata.key.name == jobs::nextSliceName(job);
    if (namesake || (other.get() != &current && !jobs::isReplaced(*other))) return false;
  }
  creator_.create(key, kind_.adapter.resource(), job,
                  [&](const jobs::Priority& priority) -> std::optional<Json> {
                    const Json* stored =
                        whole_.get(context_.cluster.workloads, current.metadata, queue_, key);
                    if (stored == nullptr) return std::nullopt;
                    return jobs::nextSlice(job, grown, *stored, priority, context_.config);
                  });
  return true;
}

bool JobController::needsWorkload(const jobs::Job& job) {
  // A namespace that is being deleted refuses every create.
  const auto ns = context_.cluster.namespaces.find({"", job.metadata.key.ns});
  if (ns && ns->metadata.deletionTimestamp) return false;
  const Key name = jobs::workloadKeyOf(job);
  const WorkloadPtr namesake = context_.cluster.workloads.find(name);
  if (jobs::prebuiltWorkloadName(job.metadata).empty()) {
    // One that has lost its owner is on its way out, or is kept for a person to look at.
    if (namesake) queue_.addAfter(job.metadata.key, std::chrono::seconds(30));
    return !namesake;
  }
  if (!namesake || namesake->metadata.controller() != nullptr) {
    context_.events.record(kind_.adapter.resource(), job.metadata,
                           {"NotQueued",
                            "Its prebuilt Workload " + name.name +
                                (namesake ? " belongs to another job" : " does not exist yet"),
                            true});
  }
  return false;
}

}  // namespace muster::controllers
