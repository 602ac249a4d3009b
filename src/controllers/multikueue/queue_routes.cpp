#include "controllers/multikueue/queue_routes.h"

#include "multikueue/activity.h"

namespace muster::controllers {

QueueRoutes::QueueRoutes(net::Scheduler& scheduler, Cluster& cluster,
                         Published<DispatchingQueues>& published)
    : scheduler_(scheduler), cluster_(cluster), published_(published) {
  const auto note = [this](const auto& before, const auto& after) {
    if (before && after && before->metadata.generation == after->metadata.generation) return;
    if (!std::exchange(due_, true)) timer_ = scheduler_.after({}, [this] { publish(); });
  };
  cluster.admissionChecks.onChange(note);
  cluster.clusterQueues.onChange(note);
  cluster.localQueues.onChange(note);
}

void QueueRoutes::publish() {
  due_ = false;
  std::set<std::string> checks;
  cluster_.admissionChecks.forEach([&](const api::AdmissionCheck& check) {
    if (multikueue::dispatches(check)) checks.insert(check.metadata.key.name);
  });
  if (checks.empty()) return published_.publish({});
  DispatchingQueues queues;
  cluster_.localQueues.forEach([&](const api::LocalQueue& local) {
    const auto queue = cluster_.clusterQueues.find({"", local.spec.clusterQueue});
    if (!queue) return;
    for (const auto& rule : queue->spec.admissionChecksStrategy.admissionChecks) {
      if (checks.contains(rule.name)) queues.insert(local.metadata.key);
    }
  });
  published_.publish(std::move(queues));
}

}  // namespace muster::controllers
