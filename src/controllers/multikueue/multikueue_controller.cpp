#include "controllers/multikueue/multikueue_controller.h"

#include "controllers/pause.h"
#include "lifecycle/state.h"

namespace muster::controllers {

MultiKueueController::MultiKueueController(Context& context, kube::ApiServer& server,
                                           WorkerConnector& connector,
                                           std::function<void(const Key&)> revisit)
    : context_(context),
      revisit_(std::move(revisit)),
      queue_(context.scheduler, context.wake),
      fleet_(context, server, connector, queue_, [this] { disturbAll(); }),
      shipper_(context, queue_) {
  subscribe();
}

void MultiKueueController::subscribe() {
  Cluster& cluster = context_.cluster;
  cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    if (before) queueIfDispatched(*before);
    if (after) queueIfDispatched(*after);
  });
  cluster.admissionChecks.onChange([this](const auto& before, const auto& after) {
    const bool edited = !before || !after || before->spec != after->spec;
    if (edited && multikueue::dispatches(*(after ? after : before))) disturbAll();
  });
  onPauseChange(context_, [this] { disturbAll(); });
  for (const auto& kind : cluster.jobKinds) {
    kind->cache.onChange([this](const JobPtr&, const JobPtr& job) {
      if (!job || !job->delegated) return;
      for (const WorkloadPtr& workload : context_.cluster.workloadsOwnedBy(job->metadata.uid)) {
        queueIfDispatched(*workload);
      }
    });
  }
  if (!cluster.gated) return;
  cluster.gated->onChange([this](const jobs::gated::GroupId& id) {
    if (fleet_.workers().empty()) return;
    for (const WorkloadPtr& workload : context_.cluster.gated->workloadsOf(id)) {
      queueIfDispatched(*workload);
    }
  });
}

void MultiKueueController::disturbAll() {
  disturbed_ = true;
  context_.wake();
}

void MultiKueueController::queueIfDispatched(const api::Workload& workload) {
  if (checkOf(workload) == nullptr) return;
  queue_.add(workload.metadata.key);
  queueLaterGroups(workload);
}

void MultiKueueController::queueLaterGroups(const api::Workload& first) {
  auto id = jobs::gated::groupOfWorkload(first.metadata);
  auto& gated = context_.cluster.gated;
  if (!gated || !id || id->source != jobs::gated::Source::LeaderWorkerSet || id->index != 0) return;
  context_.cluster.workloads.forEachIn(id->key.ns, [&](const api::Workload& other) {
    const auto group = jobs::gated::groupOfWorkload(other.metadata);
    if (group && group->source == id->source && group->key == id->key) {
      queue_.add(other.metadata.key);
    }
  });
}

const api::AdmissionCheckState* MultiKueueController::checkOf(const api::Workload& workload) const {
  const api::AdmissionCheckState* deleted = nullptr;
  for (const api::AdmissionCheckState& state : workload.status.admissionChecks) {
    const auto check = context_.cluster.admissionChecks.find({"", state.name});
    if (check && multikueue::dispatches(*check)) return &state;
    if (!check) deleted = &state;
  }
  // A job that runs elsewhere is seen through to its end.
  return workload.status.clusterName ? deleted : nullptr;
}

multikueue::Case MultiKueueController::caseOf(const api::Workload& workload,
                                              const api::AdmissionCheckState& check) const {
  const Key& key = workload.metadata.key;
  multikueue::Case given{.workload = workload,
                         .config = context_.config,
                         .now = context_.scheduler.now(),
                         .check = check,
                         .subject = subjectOf(context_, workload),
                         .statusRefused = shipper_.isStatusRefused(key)};
  if (const auto stored = context_.cluster.admissionChecks.find({"", check.name})) {
    const auto config = multikueue::configOf(*stored, fleet_.catalog());
    if (config) given.clusters = (*config)->spec.clusters;
  }
  for (const auto& [name, worker] : fleet_.workers()) {
    given.sights.push_back(worker.sightOf(key, given.subject.kind));
  }
  const auto include = [&](const std::string& name) {
    if (given.sightOf(name) == nullptr) given.sights.push_back(fleet_.sightOfMissing(name));
  };
  for (const std::string& name : given.clusters) include(name);
  if (workload.status.clusterName) include(*workload.status.clusterName);
  return given;
}

std::optional<lifecycle::Dispatch> MultiKueueController::dispatchOf(
    const api::Workload& workload) const {
  const api::AdmissionCheckState* check = checkOf(workload);
  if (check == nullptr) return std::nullopt;
  // A backlog that waits for quota costs no look at the workers.
  if (!lifecycle::isReserved(workload.status)) return lifecycle::Dispatch();
  if (!fleet_.isKnown() && !workload.status.clusterName) {
    return lifecycle::Dispatch{.nominated = workload.status.nominatedClusterNames};
  }
  return multikueue::planFor(caseOf(workload, *check)).dispatch;
}

std::optional<api::Condition> MultiKueueController::activityOf(
    const api::AdmissionCheck& check) const {
  if (!multikueue::dispatches(check) || !fleet_.isKnown()) return std::nullopt;
  return multikueue::activityOf(check, fleet_.catalog());
}

void MultiKueueController::reconcileWaiting() {
  fleet_.reconcileWaiting();
  if (!fleet_.isKnown()) return;
  if (std::exchange(disturbed_, false)) {
    if (activityChanged_) activityChanged_();
    context_.cluster.workloads.forEach([this](const api::Workload& workload) {
      if (workload.status.admission && checkOf(workload) != nullptr) {
        queue_.add(workload.metadata.key);
      }
    });
  }
  for (const Key& key : queue_.take()) reconcile(key);
  shipper_.expire();
}

void MultiKueueController::reconcile(const Key& key) {
  const WorkloadPtr workload = context_.cluster.workloads.find(key);
  const api::AdmissionCheckState* check = workload ? checkOf(*workload) : nullptr;
  if (check == nullptr) {
    shipper_.forget(key);
    if (workload || context_.config.multiKueue.gcInterval > Duration(0)) clearEverywhere(key);
    return;
  }
  revisit_(key);
  const multikueue::Case given = caseOf(*workload, *check);
  const multikueue::Plan plan = multikueue::planFor(given);
  if (plan.lookAgain) queue_.addAt(key, *plan.lookAgain);
  Shipper::Shipment shipment{*workload};
  const bool over = lifecycle::isFinished(workload->status) || workload->metadata.deletionTimestamp;
  if (given.subject.kind != nullptr && !over) shipment.originals = originalsOf(context_, *workload);
  for (std::size_t index = 0; index < given.sights.size(); ++index) {
    const multikueue::Sight& sight = given.sights[index];
    const auto worker = fleet_.workers().find(sight.cluster);
    WorkerView* view = worker == fleet_.workers().end() ? nullptr : worker->second.view();
    if (view == nullptr) continue;
    if (plan.orders[index] == multikueue::Order::Nothing) {
      shipper_.clear(key, sight, *view);
    } else if (!sight.connected) {
      // Nothing tells of a kind that appears.
      view->want(key, {});
      queue_.addAfter(key, std::chrono::seconds(10));
    } else if (plan.orders[index] == multikueue::Order::Offer) {
      shipper_.offer(shipment, sight, *view);
    } else {
      shipper_.run(shipment, sight, *view);
    }
  }
  if (over) return shipper_.forget(key);
  shipper_.finish(std::move(shipment));
}

void MultiKueueController::clearEverywhere(const Key& key) {
  for (const auto& [name, worker] : fleet_.workers()) {
    if (WorkerView* view = worker.view()) shipper_.clear(key, worker.sightOf(key, nullptr), *view);
  }
}

}  // namespace muster::controllers
