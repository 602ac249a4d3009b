#include "controllers/lineage.h"

#include <algorithm>

#include "api/well_known.h"
#include "jobs/registry.h"

namespace muster::controllers {
namespace {

constexpr int kDeepestOwner = 10;

bool isOneOf(const api::OwnerReference* owner, const std::vector<std::string>& kinds) {
  return owner != nullptr && std::ranges::count(kinds, owner->apiVersion + "/" + owner->kind) > 0;
}

bool namesAQueue(const api::ObjectMeta& object) {
  return !lookup(object.labels, api::labels::kQueueName).empty();
}

}  // namespace

Lineage::Lineage(const api::Config& config)
    : allJobs_(config.manageJobsWithoutQueueName),
      ownerKinds_(jobs::ownerKinds(config)),
      externalKinds_(jobs::externalKinds(config)),
      wrapperKinds_(externalKinds_) {
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const api::Resource& kind = adapter->resource();
    if (adapter->wrapsOthers()) wrapperKinds_.push_back(kind.apiVersion() + "/" + kind.kind);
  }
}

std::optional<bool> Lineage::covers(const api::ObjectMeta& object) const {
  if (object.controller() == nullptr) return false;
  Parent parent = parentOf(object);
  // Its owner either has a queue, or came before any would have been given by default.
  if (!parent.uid.empty() && !namesAQueue(object)) return true;
  const std::lock_guard lock(mutex_);
  for (int depth = 0; depth < kDeepestOwner && !parent.uid.empty(); ++depth) {
    if (parent.external) return wrappers_.contains(parent.uid);
    const auto found = jobs_.find(parent.uid);
    if (found == jobs_.end()) return std::nullopt;
    if (found->second.queued) return true;
    parent = found->second.parent;
  }
  return false;
}

std::optional<bool> Lineage::coversPod(const api::ObjectMeta& pod) const {
  if (pod.controller() != nullptr) {
    const std::string started(lookup(pod.annotations, api::annotations::kWorkload));
    const std::lock_guard lock(mutex_);
    if (wrapperWorkloads_.contains({pod.key.ns, started})) return true;
  }
  return covers(pod);
}

void Lineage::noteJob(const api::ObjectMeta& job, bool exists) {
  const std::lock_guard lock(mutex_);
  if (exists) {
    jobs_[job.uid] = {allJobs_ || namesAQueue(job), parentOf(job)};
  } else {
    jobs_.erase(job.uid);
  }
}

void Lineage::noteWorkload(const api::ObjectMeta& workload, bool exists) {
  const api::OwnerReference* owner = workload.controller();
  if (wrapperKinds_.empty() || !isOneOf(owner, wrapperKinds_)) return;
  const std::lock_guard lock(mutex_);
  if (exists) {
    wrappers_.insert(owner->uid);
    wrapperWorkloads_.insert(workload.key);
  } else {
    wrappers_.extract(owner->uid);
    wrapperWorkloads_.erase(workload.key);
  }
}

Lineage::Parent Lineage::parentOf(const api::ObjectMeta& object) const {
  const api::OwnerReference* owner = object.controller();
  if (!isOneOf(owner, ownerKinds_)) return {};
  return {owner->uid, isOneOf(owner, externalKinds_)};
}

}  // namespace muster::controllers
