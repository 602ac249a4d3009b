#include "controllers/workloads/workload_controller.h"

#include "api/well_known.h"
#include "controllers/pause.h"
#include "controllers/provisioning/check_setup.h"
#include "controllers/workloads/status_intent.h"
#include "engine/requests.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

// Only these are told of a pause, since rewriting a whole backlog would add to an incident.
bool isUnexplained(const api::Workload& workload) {
  return api::findCondition(workload.status.conditions, api::conditions::kQuotaReserved) == nullptr;
}

}  // namespace

WorkloadController::WorkloadController(Context& context, TemplateBuffer& templates, RunLog& runs,
                                       Answers answers,
                                       std::function<void(const api::Workload&)> revisitOwner)
    : context_(context),
      runs_(runs),
      answers_(std::move(answers)),
      revisitOwner_(std::move(revisitOwner)),
      queue_(context.scheduler, context.wake),
      writer_(context, context.cluster.workloads, queue_),
      ledger_(context, runs, queue_),
      follower_(context, templates, queue_),
      triggers_(context, runs, queue_, ledger_) {
  ledger_.load();
}

void WorkloadController::reclaim(const Key& key, lifecycle::Reclaim order) {
  Claim* claim = ledger_.find(key, order.uid);
  if (claim == nullptr) return;
  claim->reclaim = std::make_unique<lifecycle::Reclaim>(std::move(order));
  queue_.add(key);
}

void WorkloadController::syncWaiting() {
  triggers_.queueDisturbed();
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
  revisitOwner_(*workload);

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
      verdicts.admit != nullptr ? verdicts.admit->clusterQueue : cluster.clusterQueueOf(workload);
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
      .repeatable = false,
  });
  queue_.addAfter(workload, std::chrono::seconds(15));
}

}  // namespace muster::controllers
