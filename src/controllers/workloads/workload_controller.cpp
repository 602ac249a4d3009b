#include "controllers/workloads/workload_controller.h"

#include "api/well_known.h"
#include "controllers/pause.h"
#include "controllers/provisioning/check_setup.h"
#include "controllers/workloads/status_intent.h"
#include "engine/requests.h"
#include "jobs/naming.h"
#include "jobs/slices.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

template <class Pointer>
const api::ObjectMeta& metadataOfEither(const Pointer& before, const Pointer& after) {
  return (after ? after : before)->metadata;
}

// Status writes, which are most changes to a queue, concern no Workload.
template <class Pointer>
bool queueRulesChanged(const Pointer& before, const Pointer& after) {
  return !before || !after || before->metadata.generation != after->metadata.generation ||
         before->metadata.annotations != after->metadata.annotations;
}

// The queue that holds its quota, or else the one that it waits in.
std::string clusterQueueOf(const api::Workload& workload, const Cluster& cluster) {
  if (lifecycle::isReserved(workload.status)) return workload.status.admission->clusterQueue;
  const auto local = cluster.localQueues.find({workload.metadata.key.ns, workload.spec.queueName});
  return local ? local->spec.clusterQueue : "";
}

// Only these are told of a pause, since rewriting a whole backlog would add to an incident.
bool isUnexplained(const api::Workload& workload) {
  return api::findCondition(workload.status.conditions, api::conditions::kQuotaReserved) == nullptr;
}

}  // namespace

WorkloadController::WorkloadController(Context& context, TemplateBuffer& templates, RunLog& runs,
                                       Answers answers,
                                       std::function<void(const api::Workload&)> reconciled)
    : context_(context),
      runs_(runs),
      answers_(std::move(answers)),
      reconciled_(std::move(reconciled)),
      queue_(context.scheduler, context.wake),
      writer_(context, context.cluster.workloads, queue_),
      ledger_(context, runs, queue_),
      follower_(context, templates, queue_) {
  subscribe();
  subscribeToPods();
  if (context.cluster.devices) subscribeToDevices(*context.cluster.devices);
  for (const auto& kind : context.cluster.jobKinds) subscribeToJobs(*kind);
  ledger_.load();
  // A class may have been edited while nobody led.
  context.cluster.workloadPriorityClasses.forEach([this](const api::WorkloadPriorityClass& found) {
    disturbances_.priorityClasses.insert(found.metadata.key.name);
  });
}

void WorkloadController::subscribe() {
  Cluster& cluster = context_.cluster;
  const auto disturb = [this](std::set<std::string>& names, const std::string& name) {
    names.insert(name);
    context_.wake();
  };
  cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    if (before && after && before->status.admission != after->status.admission) {
      runs_.cleared.erase(after->metadata.uid);
    }
    const api::Workload& changed = *(after ? after : before);
    queue_.add(changed.metadata.key);
    if (const auto* owner = changed.metadata.controller();
        owner != nullptr && jobs::isSlice(changed)) {
      for (const WorkloadPtr& slice : context_.cluster.workloadsOwnedBy(owner->uid)) {
        queue_.add(slice->metadata.key);
      }
    }
  });
  cluster.clusterQueues.onChange([this, disturb](const auto& before, const auto& after) {
    if (!queueRulesChanged(before, after)) return;
    disturb(disturbances_.clusterQueues, metadataOfEither(before, after).key.name);
    disturbances_.quota = true;
  });
  cluster.cohorts.onChange([this](const auto& before, const auto& after) {
    if (!queueRulesChanged(before, after)) return;
    disturbances_.quota = true;
    context_.wake();
  });
  cluster.localQueues.onChange([this, disturb](const auto& before, const auto& after) {
    if (!queueRulesChanged(before, after)) return;
    disturb(disturbances_.namespaces, metadataOfEither(before, after).key.ns);
    disturbances_.quota = true;
  });
  cluster.limitRanges.onChange([this, disturb](const auto& before, const auto& after) {
    disturb(disturbances_.namespaces, metadataOfEither(before, after).key.ns);
  });
  cluster.namespaces.onChange([this, disturb](const auto& before, const auto& after) {
    if (before && after && before->metadata.labels == after->metadata.labels) return;
    disturb(disturbances_.namespaces, metadataOfEither(before, after).key.name);
  });
  cluster.workloadPriorityClasses.onChange([this, disturb](const auto& before, const auto& after) {
    if (!after || (before && before->value == after->value)) return;
    disturb(disturbances_.priorityClasses, after->metadata.key.name);
  });
  // A runtime class changes requests, and a flavor's labels decide whether a job can start.
  const auto disturbAll = [this](const auto&, const auto&) {
    disturbances_.everything = true;
    context_.wake();
  };
  cluster.runtimeClasses.onChange(disturbAll);
  cluster.flavors.onChange(disturbAll);
  // Writes that have not left are taken back, and admissions among them are decided anew.
  onPauseChange(context_, [this] {
    disturbances_.everything = disturbances_.quota = true;
    context_.wake();
  });
  // Workloads are read for placing only once there is a Topology, and judged once nodes are known.
  cluster.topologies.onChange([disturbAll](const auto& before, const auto& after) {
    if (!before) disturbAll(before, after);
  });
  cluster.nodes.onChange([this, disturbAll](const NodePtr& before, const NodePtr& after) {
    if (!std::exchange(hadNodes_, true)) disturbAll(before, after);
  });
  hadNodes_ = cluster.nodes.size() > 0;
}

void WorkloadController::subscribeToJobs(JobKind& kind) {
  kind.cache.onChange([this](const JobPtr& before, const JobPtr& after) {
    const jobs::Job& job = *(after ? after : before);
    if (!before && job.suspended) ledger_.noteArrival(job.metadata.uid);
    if (!after) ledger_.forgetArrival(job.metadata.uid);
    for (const WorkloadPtr& workload : context_.cluster.workloadsOwnedBy(job.metadata.uid)) {
      Claim* claim = ledger_.find(workload->metadata.key, workload->metadata.uid);
      if (claim != nullptr) claim->ownerGone = !after;
      queue_.add(workload->metadata.key);
    }
    if (jobs::claimsWorkload(job.metadata)) queue_.add(jobs::workloadKeyOf(job));
  });
}

void WorkloadController::subscribeToDevices(DeviceCatalog& devices) {
  devices.claimTemplates.onChange([this](const auto& before, const auto& after) {
    disturbances_.namespaces.insert((after ? after : before)->ns);
    context_.wake();
  });
  const auto disturbAll = [this] {
    disturbances_.everything = true;
    context_.wake();
  };
  devices.classes.onChange([disturbAll](const auto&, const auto&) { disturbAll(); });
  if (!devices.slices) return;
  devices.slices->onChange([disturbAll](const auto& before, const auto& after) {
    if (!before || !after || *before != *after) disturbAll();
  });
}

void WorkloadController::subscribeToPods() {
  if (auto& gated = context_.cluster.gated) {
    gated->onChange([this, &gated](const jobs::gated::GroupId& id) {
      for (const WorkloadPtr& workload : gated->workloadsOf(id)) {
        Claim* claim = ledger_.find(workload->metadata.key, workload->metadata.uid);
        if (claim != nullptr) claim->askOwnerAfter = {};
        if (!jobs::isReplaced(*workload)) queue_.add(workload->metadata.key);
      }
    });
  }
  context_.cluster.pods.onChange([this](const auto& before, const auto& after) {
    if (before && after && before->terminal == after->terminal &&
        before->metadata.deletionTimestamp == after->metadata.deletionTimestamp) {
      return;
    }
    const WatchedPod& pod = *(after ? after : before);
    if (!pod.workload.empty()) queue_.add({pod.metadata.key.ns, pod.workload});
    for (const WorkloadPtr& workload : context_.cluster.workloadsOwnedBy(pod.controller)) {
      queue_.add(workload->metadata.key);
    }
  });
}

void WorkloadController::queueDisturbed() {
  if (disturbances_ == Disturbances{}) return;
  const Disturbances changed = std::exchange(disturbances_, {});
  if (changed.quota) ledger_.noteQuotaEdit();
  context_.cluster.workloads.forEach([&](const api::Workload& workload) {
    const api::ObjectMeta& meta = workload.metadata;
    const auto& ref = workload.spec.priorityClassRef;
    if (Claim* claim = ledger_.find(meta.key, meta.uid);
        claim != nullptr && ref && changed.priorityClasses.contains(ref->name)) {
      claim->followClass = true;
    }
    // Any Workload's job may name a class that has just appeared.
    if (changed.everything || !changed.priorityClasses.empty() ||
        changed.namespaces.contains(meta.key.ns) ||
        changed.clusterQueues.contains(clusterQueueOf(workload, context_.cluster))) {
      queue_.add(meta.key);
    }
  });
}

void WorkloadController::reclaim(const Key& key, lifecycle::Reclaim order) {
  Claim* claim = ledger_.find(key, order.uid);
  if (claim == nullptr) return;
  claim->reclaim = std::make_unique<lifecycle::Reclaim>(std::move(order));
  queue_.add(key);
}

void WorkloadController::syncWaiting() {
  queueDisturbed();
  synced_ = queue_.take();
  for (const Key& key : synced_) ledger_.sync(key);
  if (!context_.cluster.knowsNodes()) return;
  for (const Key& key : synced_) ledger_.relocate(key);
  for (const Key& key : std::set(ledger_.unplaced())) {
    if (ledger_.relocate(key)) synced_.push_back(key);
  }
}

void WorkloadController::writeAll(engine::Decisions decisions) {
  std::vector<Key> keys = ledger_.note(std::move(decisions));
  keys.insert(keys.end(), synced_.begin(), synced_.end());
  synced_.clear();
  std::unordered_set<Key> written;
  for (const Key& key : keys) {
    if (written.insert(key).second) write(key);
  }
}

void WorkloadController::write(const Key& key) {
  const WorkloadPtr workload = context_.cluster.workloads.find(key);
  if (!workload) return writer_.forget(key);
  const api::ObjectMeta& meta = workload->metadata;
  Claim& claim = *ledger_.find(key, meta.uid);
  const Surroundings around = ledger_.survey(*workload, claim);
  reconciled_(*workload);

  const lifecycle::Facts facts = factsOf(*workload, claim, around);
  lifecycle::Step step = lifecycle::advance(facts);
  if (step.lookAgain) queue_.addAt(key, *step.lookAgain);
  using Action = lifecycle::Step::Action;
  // A decision goes first, so that an edit that the server refuses holds up no eviction.
  if (step.action != Action::Decide) {
    if (auto intent = follower_.next(*workload, claim, around)) {
      return writer_.write(meta, *std::move(intent));
    }
  }
  const bool letsGo = step.action == Action::RemoveFinalizer || step.action == Action::Delete;
  if (mayErase_ && (letsGo || step.action == Action::Decide) &&
      !mayErase_(*workload, letsGo ? nullptr : &step.status)) {
    return writer_.withdraw(key);
  }
  switch (step.action) {
    case Action::None: return writer_.settle(key);
    case Action::Decide:
    case Action::Explain:
      return writer_.write(meta, statusIntentFor(facts, std::move(step), around));
    case Action::RemoveFinalizer: return writer_.write(meta, finalizerIntent(meta, false));
    case Action::Delete:
      return writer_.write(meta, {.verb = kube::Verb::Delete, .events = std::move(step.events)});
    case Action::DeleteJob:
      // Deleting their Workload deletes the pods.
      if (around.group && !around.group->group.parent) {
        return writer_.write(meta, {.verb = kube::Verb::Delete, .events = std::move(step.events)});
      }
      if (around.job) deleteJob(key, *around.job, std::move(step.events));
      return writer_.settle(key);
    case Action::Deactivate: {
      Intent intent;
      ensure(intent.body, "spec", "active") = false;
      return writer_.write(meta, std::move(intent));
    }
  }
}

lifecycle::Facts WorkloadController::factsOf(const api::Workload& workload, const Claim& claim,
                                             const Surroundings& around) const {
  const Cluster& cluster = context_.cluster;
  lifecycle::Verdicts verdicts{.preempt = claim.preemption.get(), .withdraw = claim.withdraw};
  const std::optional<api::Pause> pause = pauseOf(cluster, context_.config);
  if (!pause && claim.assumed && ledger_.isAdmissible(workload, claim, around)) {
    verdicts.admit = &claim.assumed->admission;
  }
  verdicts.reclaim = claim.reclaim.get();
  if (claim.relocating) verdicts.relocation = &claim.relocating->to;
  if (claim.why) {
    verdicts.wait = {claim.why->reason, claim.why->message};
    verdicts.resourceRequests = engine::resourceRequests(ledger_.demandOf(workload));
  } else if (pause && isUnexplained(workload) && ledger_.isAdmissible(workload, claim, around)) {
    verdicts.wait = {lifecycle::reasons::kPending, api::waitingMessage(*pause)};
  }
  const std::string queue =
      verdicts.admit != nullptr ? verdicts.admit->clusterQueue : clusterQueueOf(workload, cluster);
  std::vector<api::AdmissionCheckState> answers = answers_(workload);
  if (around.dispatch && around.dispatch->answer) answers.push_back(*around.dispatch->answer);
  // The caches keep both queues alive for as long as the pass lasts.
  return {
      .workload = workload,
      .config = context_.config,
      .now = context_.scheduler.now(),
      .job = around.facts,
      .vacated = around.vacated,
      .localQueue =
          cluster.localQueues.find({workload.metadata.key.ns, workload.spec.queueName}).get(),
      .clusterQueue = cluster.clusterQueues.find({"", queue}).get(),
      .verdicts = std::move(verdicts),
      .answers = std::move(answers),
      .fallbacks = fallbacksOf(workload, context_),
      .paused = pause.has_value(),
      .dispatch = around.dispatch ? &*around.dispatch : nullptr,
  };
}

Intent WorkloadController::statusIntentFor(const lifecycle::Facts& facts, lifecycle::Step step,
                                           const Surroundings& around) {
  const api::Workload& workload = facts.workload;
  const api::ObjectMeta& meta = workload.metadata;
  if (auto first = dropChecksIntent(workload.status, step.status)) return *std::move(first);
  const bool finishes = lifecycle::isFinished(step.status);
  // An apply cannot remove what someone else wrote by hand.
  Intent intent = writer_.wasIgnored(meta) ? patchStatusIntent(std::move(step), workload.status)
                                           : applyStatusIntent(std::move(step), facts);
  if (facts.verdicts.admit != nullptr) {
    intent.sending = [this, key = meta.key, uid = meta.uid, version = meta.resourceVersion] {
      Claim* claim = ledger_.find(key, uid);
      if (claim != nullptr && claim->assumed) claim->assumed->sentAt = version;
    };
    intent.done = [this, key = meta.key, uid = meta.uid](const kube::Outcome& outcome) {
      ledger_.noteOutcome(key, uid, outcome);
    };
  } else if (finishes && around.job) {
    intent.done = [this, job = around.job, key = meta.key](const kube::Outcome& outcome) {
      if (outcome.kind != kube::Outcome::Kind::Done) return;
      context_.events.record(job->adapter->resource(), job->metadata,
                             {"FinishedWorkload", "Workload " + key.text() + " has finished"});
    };
  }
  return intent;
}

void WorkloadController::deleteJob(const Key& workload, const jobs::Job& job,
                                   std::vector<api::Event> events) {
  if (job.metadata.deletionTimestamp) return;
  Json options = JsonObject{{"propagationPolicy", "Background"}};
  ensure(options, "preconditions", "uid") = job.metadata.uid.text;
  const api::Resource& resource = job.adapter->resource();
  context_.writer.submit({
      .request = {.verb = kube::Verb::Delete,
                  .resource = resource,
                  .key = job.metadata.key,
                  .body = serialize(options)},
      .writeClass = kube::WriteClass::Reason,
      .done =
          [this, &resource, meta = job.metadata,
           events = std::move(events)](const kube::Outcome& outcome) {
            if (outcome.kind != kube::Outcome::Kind::Done) return;
            for (const api::Event& event : events) context_.events.record(resource, meta, event);
          },
  });
  queue_.addAfter(workload, std::chrono::seconds(15));
}

}  // namespace muster::controllers
