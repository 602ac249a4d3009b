#include "controllers/topology/ungater.h"

#include <algorithm>

#include "api/topology_rules.h"
#include "jobs/gated/marks.h"
#include "jobs/topology.h"

namespace muster::controllers {
namespace {

// Enough to keep the writer busy. Each write that ends brings the Workload up again.
constexpr std::size_t kPinsAtOnce = 64;

bool awaitsPin(const WatchedPod& pod) {
  return pod.details && !pod.metadata.deletionTimestamp &&
         (pod.details->hasGate(jobs::gated::kTopologyGate) ||
          pod.details->hasGate(jobs::gated::kAdmissionGate));
}

Intent pinIntent(const WatchedPod& pod, const StringMap& nodeSelector) {
  Intent intent;
  ensure(intent.body, "spec", "nodeSelector") = toJson(nodeSelector);
  JsonArray& others = ensure(intent.body, "spec", "schedulingGates").emplace_array();
  for (const std::string& gate : pod.details->gates) {
    if (gate != jobs::gated::kTopologyGate) others.push_back(JsonObject{{"name", gate}});
  }
  return intent;
}

Intent strandIntent() {
  return {.verb = kube::Verb::Delete,
          .events = {{"Stranded", "Deleted, since its Workload no longer has a place for it"}}};
}

}  // namespace

Ungater::Ungater(Context& context, const RunLog& runs)
    : context_(context),
      runs_(runs),
      workloads_(context.scheduler, context.wake),
      pods_(context.scheduler, context.wake),
      writer_(context, context.cluster.pods, pods_) {
  context.cluster.pods.onChange([this](const WatchedPodPtr& before, const WatchedPodPtr& after) {
    const WatchedPod& pod = *(after ? after : before);
    if (!pod.details || pod.workload.empty()) return;
    if (!after || (before && awaitsPin(*before) && !awaitsPin(pod)))
      writer_.forget(pod.metadata.key);
    if (const WorkloadPtr workload =
            context_.cluster.workloads.find({pod.metadata.key.ns, pod.workload})) {
      revisit(*workload);
    }
  });
  context.cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr&) {
    if (before && promises_.contains(before->metadata.key)) workloads_.add(before->metadata.key);
  });
}

void Ungater::revisit(const api::Workload& workload) {
  const Boxed<api::Admission>& admission = workload.status.admission;
  if (admission && api::usesTopology(*admission)) workloads_.add(workload.metadata.key);
}

void Ungater::reconcileWaiting() {
  for (const Key& key : pods_.take()) {
    const WatchedPodPtr pod = context_.cluster.pods.find(key);
    if (pod) workloads_.add({key.ns, pod->workload});
    // The state of a write that failed holds its back-off.
    if (!pod || pod->metadata.deletionTimestamp) writer_.forget(key);
  }
  for (const Key& key : workloads_.take()) reconcile(key);
}

void Ungater::reconcile(const Key& key) {
  const WorkloadPtr workload = context_.cluster.workloads.find(key);
  if (!workload || !runs_.clears(*workload)) {
    withdrawPromises(key);
    if (workload) deleteStrandedOrphans(*workload);
    return;
  }
  if (!context_.cluster.knowsNodes()) return;
  for (Roster& roster : rostersOf(context_, *workload)) {
    std::erase_if(roster.gated, [](const WatchedPodPtr& pod) {
      return pod->details->hasGate(jobs::gated::kAdmissionGate);
    });
    const Pins pins = deal(key, roster, roster.gated);
    std::size_t writes = 0;
    for (const WatchedPodPtr& pod : roster.gated) {
      const auto pin = pins.find(pod->metadata.key);
      if (pin == pins.end()) {
        writer_.withdraw(pod->metadata.key);
      } else if (writes++ < kPinsAtOnce) {
        writer_.write(pod->metadata, pinIntent(*pod, pin->second));
      }
    }
    // While their node is being replaced they show that pods wait for it.
    if (!roster.board.losses(true).empty()) continue;
    for (const WatchedPodPtr& pod : roster.stranded) writer_.write(pod->metadata, strandIntent());
  }
}

void Ungater::deleteStrandedOrphans(const api::Workload& workload) {
  const bool over = lifecycle::isFinished(workload.status) || workload.metadata.deletionTimestamp;
  if (!over || !workload.status.admission || !context_.cluster.knowsNodes()) return;
  for (const Roster& roster : rostersOf(context_, workload)) {
    for (const auto* pods : {&roster.gated, &roster.stranded}) {
      for (const WatchedPodPtr& pod : *pods) {
        if (pod->metadata.controller() == nullptr &&
            !pod->details->hasGate(jobs::gated::kAdmissionGate)) {
          writer_.write(pod->metadata, strandIntent());
        }
      }
    }
  }
}

Ungater::Pins Ungater::pinsFor(const api::Workload& workload, const std::string& podSet,
                               const std::vector<Key>& pods) {
  if (!context_.cluster.knowsNodes()) return {};
  std::vector<WatchedPodPtr> waiting;
  for (const Key& key : pods) {
    WatchedPodPtr pod = context_.cluster.pods.find(key);
    if (pod && awaitsPin(*pod)) waiting.push_back(std::move(pod));
  }
  for (Roster& roster : rostersOf(context_, workload)) {
    if (roster.podSet->name == podSet) return deal(workload.metadata.key, roster, waiting);
  }
  return {};
}

Ungater::Pins Ungater::deal(const Key& workload, Roster& roster,
                            const std::vector<WatchedPodPtr>& waiting) {
  std::map<Key, Promise>& promises = promises_[workload];
  Pins pins;
  std::erase_if(promises, [&](const auto& entry) {
    const auto& [key, promise] = entry;
    if (promise.podSet != roster.podSet->name) return false;
    const WatchedPodPtr pod = context_.cluster.pods.find(key);
    const bool counts = pod && pod->metadata.uid == promise.pod && awaitsPin(*pod) &&
                        roster.board.occupy(promise.nodeSelector);
    if (counts) pins.emplace(key, promise.nodeSelector);
    return !counts;
  });
  std::vector<const WatchedPod*> fresh;
  std::vector<std::optional<std::int64_t>> ranks;
  for (const WatchedPodPtr& pod : waiting) {
    if (pins.contains(pod->metadata.key)) continue;
    fresh.push_back(pod.get());
    ranks.push_back(jobs::rankOf(pod->details->numbers, *roster.podSet));
  }
  const std::vector<std::optional<StringMap>> dealt = roster.board.assign(ranks);
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    if (!dealt[index]) continue;
    const api::ObjectMeta& meta = fresh[index]->metadata;
    promises[meta.key] = {meta.uid, roster.podSet->name, *dealt[index]};
    pins.emplace(meta.key, *dealt[index]);
  }
  if (promises.empty()) promises_.erase(workload);
  return pins;
}

void Ungater::withdrawPromises(const Key& workload) {
  if (const auto given = promises_.extract(workload)) {
    for (const auto& promise : given.mapped()) writer_.withdraw(promise.first);
  }
}

}  // namespace muster::controllers
