#include "controllers/multikueue/fleet.h"

#include "api/codec.h"

namespace muster::controllers {

Fleet::Fleet(Context& context, kube::ApiServer& home, WorkerConnector& connector,
             WorkQueue& workloads, std::function<void()> changed)
    : context_(context),
      changed_(std::move(changed)),
      clusters_(context.scheduler, home, api::kMultiKueueClusters,
                api::read<api::MultiKueueCluster>),
      configs_(context.scheduler, home, api::kMultiKueueConfigs, api::read<api::MultiKueueConfig>),
      catalog_{[this](const std::string& name) { return configs_.find({"", name}); },
               [this](const std::string& name) { return clusters_.find({"", name}); }},
      queue_(context.scheduler, context.wake),
      writer_(context, clusters_, queue_),
      around_{context.scheduler, context.config, home, connector, workloads},
      lastRemoval_(wholeSeconds(context.scheduler.now())) {
  around_.changed = [this] {
    for (const auto& [name, worker] : workers_) queue_.add({"", name});
    changed_();
  };
  clusters_.onChange([this](const auto& before, const auto& after) {
    if (!after) lastRemoval_ = wholeSeconds(context_.scheduler.now());
    queue_.add((after ? after : before)->metadata.key);
    changed_();
  });
  configs_.onChange([this](const auto&, const auto&) { changed_(); });
  clusters_.refresh(changed_);
  configs_.refresh(changed_);
}

void Fleet::reconcileWaiting() {
  for (const Key& key : queue_.take()) reconcile(key);
}

void Fleet::reconcile(const Key& key) {
  const auto cluster = clusters_.find(key);
  if (const auto known = workers_.find(key.name);
      known != workers_.end() &&
      (!cluster || known->second.source() != cluster->spec.clusterSource)) {
    workers_.erase(known);
  }
  if (!cluster) return writer_.forget(key);
  const Worker& worker = workers_.try_emplace(key.name, around_, *cluster).first->second;
  api::MultiKueueClusterStatus status = cluster->status;
  if (std::optional<api::Condition> condition = worker.condition()) {
    condition->observedGeneration = cluster->metadata.generation;
    api::setCondition(status.conditions, *std::move(condition));
  }
  if (status == cluster->status) return writer_.settle(key);
  Intent intent{.subresource = "status"};
  ensure(intent.body, "status") = api::toJson(status);
  writer_.write(cluster->metadata, std::move(intent));
}

void Fleet::setWriteDeadline(Instant deadline) {
  around_.writeDeadline = deadline;
  for (auto& [name, worker] : workers_) worker.noteWriteDeadline();
}

multikueue::Sight Fleet::sightOfMissing(const std::string& name) const {
  if (!clusters_.synced() || clusters_.find({"", name})) return {.cluster = name};
  return {.cluster = name, .lostSince = lastRemoval_, .trouble = "it has no MultiKueueCluster"};
}

}  // namespace muster::controllers
