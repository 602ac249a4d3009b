#include "install/waiting.h"

#include <set>

#include "api/codec.h"
#include "api/well_known.h"
#include "base/patch.h"
#include "jobs/admission.h"
#include "jobs/placement.h"
#include "jobs/registry.h"

namespace muster::install {
namespace {

Result<std::set<std::string>> managedNamespaces(Installer& installer, const api::Config& config) {
  const auto objects = installer.list(api::kNamespaces);
  if (!objects) return objects.error();
  std::set<std::string> names;
  for (const Json& object : *objects) {
    const api::ObjectMeta metadata = api::readMetadata(object);
    if (config.managedJobsNamespaceSelector.matches(metadata.labels))
      names.insert(metadata.key.name);
  }
  return names;
}

bool waitsForAdmission(const api::Workload& workload) {
  const api::Conditions& conditions = workload.status.conditions;
  return workload.spec.active && !workload.metadata.deletionTimestamp &&
         !api::isConditionTrue(conditions, api::conditions::kAdmitted) &&
         !api::isConditionTrue(conditions, api::conditions::kFinished);
}

}  // namespace

std::string WaitingJob::text() const {
  return (adapter == nullptr ? api::kWorkloads : adapter->resource()).kind + " " + key.text();
}

Result<std::vector<WaitingJob>> findWaitingJobs(Installer& installer, const api::Config& config) {
  const auto workloads = installer.list(api::kWorkloads);
  if (!workloads) return workloads.error();
  const auto managed = managedNamespaces(installer, config);
  if (!managed) return managed.error();

  std::vector<WaitingJob> waiting;
  std::set<Uid> stopped;
  for (const Json& object : *workloads) {
    const auto workload = api::read<api::Workload>(object);
    const api::OwnerReference* owner = workload.metadata.controller();
    if (owner != nullptr && !workload.spec.active) stopped.insert(owner->uid);
    if (owner == nullptr && waitsForAdmission(workload))
      waiting.push_back({.key = workload.metadata.key});
  }
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const auto objects = installer.list(adapter->resource());
    if (!objects) return objects.error();
    for (const Json& object : *objects) {
      const jobs::Job job = adapter->read(object);
      const api::ObjectMeta& metadata = job.metadata;
      if (job.suspended && !job.ending && !metadata.deletionTimestamp &&
          managed->contains(metadata.key.ns) && jobs::isQueued(metadata, config) &&
          !stopped.contains(metadata.uid)) {
        waiting.push_back({adapter, metadata.key});
      }
    }
  }
  return waiting;
}

Result<> releaseJob(Installer& installer, const WaitingJob& job) {
  if (job.adapter == nullptr) return {};
  const auto released =
      installer.edit(job.adapter->resource(), job.key, [&](Json& object) -> Result<> {
        const jobs::Job held = job.adapter->read(object);
        std::vector<jobs::Placement> unchanged;
        unchanged.reserve(held.podSets.size());
        for (const api::PodSet& podSet : held.podSets)
          unchanged.push_back(jobs::placementOf(podSet.podTemplate));
        applyMergePatch(object, job.adapter->start(held, unchanged).body);
        return {};
      });
  if (!released) return released.error();
  installer.report("released " + job.text());
  return {};
}

}  // namespace muster::install
