#include "controllers/workloads/ledger_feed.h"

#include <algorithm>

#include "api/topology_rules.h"
#include "api/well_known.h"
#include "controllers/pause.h"
#include "controllers/topology/relocation.h"
#include "controllers/workloads/demand.h"
#include "controllers/workloads/slice_charges.h"
#include "controllers/workloads/vetting.h"
#include "engine/requests.h"
#include "jobs/slices.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

Time transitionOf(const api::WorkloadStatus& status, const char* type) {
  return lifecycle::trueCondition(status, type)->lastTransitionTime;
}

std::string kindAndNameOf(const api::Workload& workload) {
  const api::OwnerReference* job = workload.metadata.controller();
  return job != nullptr ? job->kind + "/" + job->name : "Workload/" + workload.metadata.key.name;
}

// What the Workload is charged, if anything.
std::optional<engine::Reservation> reservationOf(const api::Workload& workload, const Claim& claim,
                                                 const Surroundings& around) {
  const api::WorkloadStatus& status = workload.status;
  const bool over = lifecycle::isFinished(status) || workload.metadata.deletionTimestamp;
  engine::Reservation held{.reclaimablePods = status.reclaimablePods};
  if (claim.assumed) {
    held.admission = claim.assumed->admission;
    held.reservedAt = claim.assumed->decidedAt;
  } else if (lifecycle::isReserved(status) && !(over && around.vacated)) {
    const bool moves = claim.relocating && claim.relocating->to.admission;
    held.admission = moves ? *claim.relocating->to.admission : *status.admission;
    held.reservedAt = transitionOf(status, api::conditions::kQuotaReserved);
    if (lifecycle::isAdmitted(status)) {
      held.admittedAt = transitionOf(status, api::conditions::kAdmitted);
    }
    held.podsReady = api::isConditionTrue(status.conditions, api::conditions::kPodsReady);
    held.leaving =
        over || lifecycle::isEvicted(status) || !workload.spec.active || !claim.withdraw.empty();
    held.preemptor = lifecycle::preemptorOf(status);
  } else {
    return std::nullopt;
  }
  if (jobs::isSlice(workload)) chargeNoMoreThanCounted(held.admission, workload);
  if (around.facts && around.facts->ending) held.leaving = true;
  if (claim.preemption) {
    held.leaving = true;
    held.preemptor = claim.preemption->preemptor;
  }
  return held;
}

}  // namespace

LedgerFeed::LedgerFeed(Context& context, RunLog& runs, WorkQueue& queue)
    : context_(context),
      runs_(runs),
      queue_(queue),
      surveyor_(context, runs, queue,
                [this](const Key& key, const Uid& uid) { return find(key, uid); }) {}

void LedgerFeed::load() {
  std::vector<WorkloadPtr> all;
  context_.cluster.workloads.forEach([&](const WorkloadPtr& workload) { all.push_back(workload); });
  std::ranges::sort(all, [](const WorkloadPtr& left, const WorkloadPtr& right) {
    return std::tie(left->metadata.creationTimestamp, left->metadata.resourceVersion) <
           std::tie(right->metadata.creationTimestamp, right->metadata.resourceVersion);
  });
  // Those that are about to start go last, in the order of their admissions, so that each is
  // checked against everything that runs.
  std::vector<WorkloadPtr> unstarted;
  claims_.reserve(all.size());
  for (const WorkloadPtr& workload : all) {
    Claim& claim = claimOf(*workload);
    queue_.add(workload->metadata.key);
    if (lifecycle::mayRun(*workload) && survey(*workload, claim).isUnstarted()) {
      unstarted.push_back(workload);
      continue;
    }
    if (lifecycle::isReserved(workload->status)) runs_.cleared.insert(workload->metadata.uid);
    syncWithSlices(*workload);
  }
  std::ranges::sort(unstarted, {},
                    [](const WorkloadPtr& workload) { return workload->metadata.resourceVersion; });
  for (const WorkloadPtr& workload : unstarted) syncWithSlices(*workload);
}

void LedgerFeed::sync(const Key& key) {
  const WorkloadPtr workload = context_.cluster.workloads.find(key);
  if (!workload) return drop(key);
  syncWithSlices(*workload);
}

void LedgerFeed::syncWithSlices(const api::Workload& workload) {
  syncOne(workload);
  if (!jobs::isSlice(workload) || workload.metadata.controller() == nullptr) return;
  // Quota passes from one slice to another between two turns of the engine. The slice that is
  // replaced goes last, since its charge depends on what became of the other.
  const auto slices = context_.cluster.workloadsOwnedBy(workload.metadata.controller()->uid);
  for (const WorkloadPtr& next : slices) {
    if (jobs::isReplaced(*next)) continue;
    for (const WorkloadPtr& current : slices) {
      if (!jobs::replaces(*next, *current)) continue;
      syncOne(*next);
      syncOne(*current);
    }
  }
}

bool LedgerFeed::isSucceeded(const api::Workload& workload) {
  const api::OwnerReference* owner = workload.metadata.controller();
  if (!jobs::isSlice(workload) || owner == nullptr) return false;
  return std::ranges::any_of(
      context_.cluster.workloadsOwnedBy(owner->uid), [&](const WorkloadPtr& next) {
        if (!jobs::replaces(*next, workload)) return false;
        const Claim* claim = find(next->metadata.key, next->metadata.uid);
        return (claim != nullptr && claim->assumed) ||
               (lifecycle::isReserved(next->status) && !next->metadata.deletionTimestamp &&
                !lifecycle::isFinished(next->status));
      });
}

void LedgerFeed::syncOne(const api::Workload& workload) {
  const Key& key = workload.metadata.key;
  Claim& claim = claimOf(workload);
  const Surroundings around = survey(workload, claim);
  const bool admissible = isAdmissible(workload, claim, around);
  settleAssumption(workload, claim, admissible);
  if (claim.relocating &&
      (!workload.status.admission || *workload.status.admission != claim.relocating->from ||
       lifecycle::isEvicted(workload.status))) {
    const std::optional<api::Admission>& wanted = claim.relocating->to.admission;
    if (wanted && workload.status.admission && *wanted == *workload.status.admission)
      runs_.cleared.insert(claim.uid);
    claim.relocating.reset();
  }
  vetAdmission(context_, runs_, workload, claim, around);
  const std::optional<api::Workload> regrown = vetRestartedPods(context_, workload, claim, around);
  const bool holds = lifecycle::isReserved(workload.status);
  if (!claim.assumed && (!holds || lifecycle::isEvicted(workload.status))) claim.preemption.reset();
  // The waste may be over by the end of a pause.
  if (claim.reclaim && isPaused(context_)) claim.reclaim.reset();

  auto reservation = reservationOf(regrown ? *regrown : workload, claim, around);
  if (reservation || !admissible) claim.why.reset();
  if ((!reservation && !lifecycle::isPending(workload)) || isSucceeded(workload)) {
    return context_.engine.removeWorkload(key);
  }
  engine::Demand demand = demandOf(regrown ? *regrown : workload);
  if (around.replaces && !reservation) askForDifference(demand, *around.replaces);
  if (claim.benchedUntil > context_.scheduler.now()) queue_.addAt(key, claim.benchedUntil);
  engine::WorkloadEntry entry = engine::entryOf(workload, std::move(demand));
  entry.queuedAt = lifecycle::queuedAt(workload, context_.config);
  entry.arrival = claim.arrival;
  entry.pastExecutionTimeSeconds = workload.status.accumulatedPastExecutionTimeSeconds.value_or(0);
  entry.reservation = std::move(reservation);
  entry.held = !admissible && !holds && !claim.assumed;
  context_.engine.setWorkload(entry);
}

bool LedgerFeed::relocate(const Key& key) {
  if (!context_.cluster.knowsNodes() || context_.mirrors || isPaused(context_)) return false;
  unplaced_.erase(key);
  const WorkloadPtr workload = context_.cluster.workloads.find(key);
  if (!workload || !workload->status.admission) return false;
  const api::Admission& admission = *workload->status.admission;
  Claim* claim = find(key, workload->metadata.uid);
  // A write of a new placement may be on its way, so that one stands.
  if (claim == nullptr || !api::usesTopology(admission) ||
      (claim->relocating && claim->relocating->to.admission)) {
    return false;
  }
  const bool stays = runs_.cleared.contains(claim->uid) && workload->spec.active &&
                     !claim->preemption && claim->withdraw.empty();
  std::optional<lifecycle::Relocation> next =
      stays ? relocationOf(context_, *workload) : std::nullopt;
  if (!next) return std::exchange(claim->relocating, nullptr) != nullptr;
  if (!next->admission && next->failedNodes.empty()) unplaced_.insert(key);
  // The numbers in a reason are not worth a write each time that they change.
  if (claim->relocating && !next->admission &&
      claim->relocating->to.failedNodes == next->failedNodes) {
    return false;
  }
  claim->relocating = std::make_unique<Relocating>(Relocating{admission, *std::move(next)});
  syncOne(*workload);
  return true;
}

std::vector<Key> LedgerFeed::note(engine::Decisions decisions) {
  const auto& workloads = context_.cluster.workloads;
  std::vector<Key> concerned;
  for (engine::Admit& admit : decisions.admissions) {
    Claim& claim = claims_.at(admit.workload);
    if (const WorkloadPtr slice = workloads.find(admit.workload); jobs::isSlice(*slice)) {
      if (const WorkloadPtr current = survey(*slice, claim).replaces) {
        admit.admission = wholeAdmission(std::move(admit.admission), *slice, *current);
        queue_.add(admit.workload);
      }
    }
    claim.assumed = std::make_unique<AssumedAdmission>(
        AssumedAdmission{std::move(admit.admission), wholeSeconds(context_.scheduler.now()),
                         workloads.find(admit.workload)->metadata.generation, quotaEdits_});
    claim.why.reset();
    concerned.push_back(admit.workload);
  }
  for (const engine::Preempt& preempt : decisions.preemptions) {
    const WorkloadPtr by = workloads.find(preempt.preemptor);
    const auto queue = context_.cluster.localQueues.find({by->metadata.key.ns, by->spec.queueName});
    claims_.at(preempt.victim).preemption =
        std::make_unique<lifecycle::Preemption>(lifecycle::Preemption{
            preempt.reason, by->metadata.uid, queue ? queue->spec.clusterQueue : "",
            preempt.victim.ns == preempt.preemptor.ns ? kindAndNameOf(*by) : ""});
    context_.events.record(
        api::kWorkloads, by->metadata,
        {"PreemptedWorkload", fmt::format("Preempted a Workload (UID: {}): {}",
                                          claims_.at(preempt.victim).uid.text, preempt.reason)});
    concerned.push_back(preempt.victim);
    // A victim whose admission has not left yet gives its quota back without a write.
    queue_.add(preempt.victim);
  }
  for (engine::Wait& wait : decisions.waits) {
    claims_.at(wait.workload).why = std::move(wait.why);
    concerned.push_back(std::move(wait.workload));
  }
  return concerned;
}

void LedgerFeed::noteOutcome(const Key& key, const Uid& uid, const kube::Outcome& outcome) {
  Claim* claim = find(key, uid);
  if (claim == nullptr || !claim->assumed || outcome.kind == kube::Outcome::Kind::Done) return;
  // A request that was sent twice can be refused because of its own success.
  if (outcome.kind == kube::Outcome::Kind::Unknown || outcome.code == 409 || outcome.code == 404) {
    claim->assumed->inDoubt = true;
  }
  if (claim->assumed->inDoubt) return;
  claim->assumed->sentAt.reset();
  if (outcome.code == 0 || outcome.code == 429) return;
  claim->benchedUntil = context_.scheduler.now() + claim->refusals.fail();
}

void LedgerFeed::noteQuotaEdit() {
  ++quotaEdits_;
  for (const auto& [key, claim] : claims_) {
    if (claim.assumed) queue_.add(key);
  }
}

Claim* LedgerFeed::find(const Key& key, const Uid& uid) {
  const auto found = claims_.find(key);
  return found != claims_.end() && found->second.uid == uid ? &found->second : nullptr;
}

bool LedgerFeed::isAdmissible(const api::Workload& workload, const Claim& claim,
                              const Surroundings& around) const {
  const Time now = context_.scheduler.now();
  if (!lifecycle::isPending(workload) || lifecycle::isHeld(workload, context_.config, now) ||
      claim.benchedUntil > now) {
    return false;
  }
  if (around.owner == Surroundings::Owner::None) return true;
  if ((!around.job && !around.group) || around.drifted || around.facts->ending) return false;
  const bool countsAgree = !context_.config.gate("ReclaimablePods") ||
                           around.facts->reclaimablePods == workload.status.reclaimablePods;
  if (around.group) return countsAgree && around.group->standing.admissible;
  if (around.replaces) return countsAgree;
  const jobs::Job& job = *around.job;
  return countsAgree && job.suspended && job.problem.empty() && !job.metadata.deletionTimestamp &&
         context_.cluster.manages(job) == true &&
         context_.cluster.workloadOf(job).get() == &workload;
}

engine::Demand LedgerFeed::demandOf(const api::Workload& workload) const {
  return demandIn(context_.cluster, context_.config, workload);
}

Claim& LedgerFeed::claimOf(const api::Workload& workload) {
  const api::ObjectMeta& meta = workload.metadata;
  if (Claim* known = find(meta.key, meta.uid)) return *known;
  drop(meta.key);
  const api::OwnerReference* owner = meta.controller();
  const auto arrival = arrivals_.extract(owner != nullptr ? owner->uid : Uid{});
  return claims_[meta.key] = {.uid = meta.uid,
                              .arrival = arrival ? arrival.mapped() : ++lastArrival_,
                              .followClass = owner != nullptr};
}

void LedgerFeed::drop(const Key& key) {
  const auto old = claims_.extract(key);
  if (!old) return;
  runs_.cleared.erase(old.mapped().uid);
  queue_.cancelTimer(key);
  context_.engine.removeWorkload(key);
}

void LedgerFeed::settleAssumption(const api::Workload& workload, Claim& claim, bool admissible) {
  if (!claim.assumed) return;
  AssumedAdmission& assumed = *claim.assumed;
  if (lifecycle::isReserved(workload.status)) {
    if (*workload.status.admission == assumed.admission) runs_.cleared.insert(claim.uid);
    claim.refusals.reset();
    return claim.assumed.reset();
  }
  if (assumed.sentAt == workload.metadata.resourceVersion) return;
  assumed.sentAt.reset();
  assumed.inDoubt = false;
  const bool outdated =
      assumed.generation != workload.metadata.generation || assumed.quotaEdits != quotaEdits_;
  if (!admissible || claim.preemption || outdated) {
    claim.assumed.reset();
  }
}

}  // namespace muster::controllers
