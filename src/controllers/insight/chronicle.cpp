#include "controllers/insight/chronicle.h"

#include "api/provisioning.h"
#include "controllers/cluster.h"
#include "controllers/pause.h"
#include "lifecycle/last_eviction.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

// Empty if there is none.
Uid lastPreemptorOf(const api::Workload* victim) {
  const auto past = victim != nullptr ? lifecycle::lastEviction(victim->status) : std::nullopt;
  return past && past->preemption ? past->preemption->preemptor : Uid();
}

}  // namespace

Chronicle::Chronicle(Cluster& cluster) {
  cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
    note(before.get(), after.get());
  });
}

std::optional<insight::explain::Party> Chronicle::formerPreemptorOf(
    const api::Workload& victim) const {
  const auto found = preemptors_.find(lastPreemptorOf(&victim));
  return found != preemptors_.end() ? found->second.deleted : std::nullopt;
}

void Chronicle::note(const api::Workload* before, const api::Workload* after) {
  const bool wasFinished = before != nullptr && lifecycle::isFinished(before->status);
  if (after != nullptr && lifecycle::isFinished(after->status) && !wasFinished) {
    history_.note(*after);
  }
  if (const Uid by = lastPreemptorOf(after); !by.empty()) ++preemptors_[by].victims;
  if (const Uid by = lastPreemptorOf(before); !by.empty() && --preemptors_[by].victims == 0) {
    preemptors_.erase(by);
  }
  if (before == nullptr || after != nullptr) return;
  if (const auto found = preemptors_.find(before->metadata.uid); found != preemptors_.end()) {
    found->second.deleted = insight::explain::partyOf(*before, {});
  }
}

insight::explain::Picture takePicture(ControlPlane& plane, const api::Config& config,
                                      const Chronicle& chronicle, Time now) {
  const Cluster& cluster = plane.cluster();
  insight::explain::Picture picture{.now = now,
                                    .engine = plane.engineCopy(),
                                    .pause = pauseOf(cluster, config),
                                    .history = chronicle.history()};
  picture.workloads.reserve(cluster.workloads.size());
  cluster.workloads.forEach([&](const WorkloadPtr& each) { picture.workloads.push_back(each); });
  for (const auto& kind : cluster.jobKinds) {
    kind->cache.forEach([&](const JobPtr& job) { picture.jobs.push_back(job); });
  }
  cluster.clusterQueues.forEach([&](const std::shared_ptr<const api::ClusterQueue>& queue) {
    picture.clusterQueues.emplace(queue->metadata.key.name, queue);
  });
  cluster.localQueues.forEach([&](const std::shared_ptr<const api::LocalQueue>& queue) {
    picture.localQueues.emplace(queue->metadata.key, queue);
  });
  cluster.workloadPriorityClasses.forEach([&](const api::WorkloadPriorityClass& each) {
    picture.priorityClasses.push_back({each.value, each.metadata.key.name});
  });
  cluster.admissionChecks.forEach([&](const api::AdmissionCheck& check) {
    if (check.spec.controllerName != api::provisioning::kController) return;
    picture.provisioningChecks.insert(check.metadata.key.name);
  });
  return picture;
}

}  // namespace muster::controllers
