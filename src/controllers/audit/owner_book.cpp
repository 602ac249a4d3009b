#include "controllers/audit/owner_book.h"

#include <functional>
#include <map>

namespace muster::controllers {
namespace {

using OwnerFinders = std::map<insight::GroupKind, std::function<JobPtr(const Key&)>>;

// A kind whose watch is failing counts as not read.
OwnerFinders ownerFindersIn(const Cluster& cluster) {
  OwnerFinders finders;
  for (const auto& kind : cluster.jobKinds) {
    if (!kind->cache.healthy()) continue;
    finders[insight::GroupKind::of(kind->cache.resource())] =
        [&cache = kind->cache](const Key& key) { return cache.find(key); };
  }
  if (!cluster.gated) return finders;
  for (const auto& cache : cluster.gated->parents) {
    if (!cache.healthy()) continue;
    finders[insight::GroupKind::of(cache.resource())] = [&cache](const Key& key) {
      const auto parent = cache.find(key);
      return parent ? JobPtr(parent, &parent->job) : nullptr;
    };
  }
  return finders;
}

}  // namespace

void OwnerBook::addTo(insight::Evidence& evidence) {
  const OwnerFinders finders = ownerFindersIn(cluster_);
  for (const auto& entry : finders) evidence.complete.insert(entry.first);
  const auto failedBefore = std::exchange(failing_, {});
  const auto trace = [&](const std::string& ns, const api::OwnerReference* owner) {
    while (!evidence.owners.contains(owner->uid)) {
      const auto finder = finders.find(insight::GroupKind::of(*owner));
      const JobPtr job = finder == finders.end() ? nullptr : finder->second({ns, owner->name});
      if (!job || job->metadata.uid != owner->uid) return;
      insight::OwnerRecord& record = evidence.owners[owner->uid] =
          insight::ownerRecordOf(job->metadata);
      if (job->failures > 0) {
        const auto old = failedBefore.find(owner->uid);
        const bool known = old != failedBefore.end() && old->second.failures == job->failures;
        record.failures = job->failures;
        record.changed = known ? old->second.changed : evidence.now;
        failing_[owner->uid] = record;
      }
      owner = &record.parent;
    }
  };
  for (const insight::WorkloadRecord& workload : evidence.workloads) {
    for (const api::OwnerReference& owner : workload.owners) trace(workload.key.ns, &owner);
  }
  for (const auto& pod : evidence.pods) trace(pod->key.ns, &pod->role->owner);
}

}  // namespace muster::controllers
