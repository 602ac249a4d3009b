#include "install/waiting.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/codec.h"
#include "api/well_known.h"
#include "base/patch.h"
#include "jobs/admission.h"
#include "jobs/gated/member.h"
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
  if (isPod) return "Pod " + key.text();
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
    if (owner == nullptr && waitsForAdmission(workload) &&
        !jobs::gated::groupOfWorkload(workload.metadata))
      waiting.push_back({.key = workload.metadata.key});
  }
  const auto pods = installer.list(api::kPods, jobs::gated::kManagedPods);
  if (!pods) return pods.error();
  for (const Json& object : *pods) {
    const jobs::gated::Member pod = jobs::gated::readMember(object);
    if (pod.gated && pod.active()) waiting.push_back({.key = pod.metadata.key, .isPod = true});
  }
  std::set<Uid> queued;
  std::vector<jobs::Job> held;
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const auto objects = installer.list(adapter->resource());
    if (!objects) return objects.error();
    for (const Json& object : *objects) {
      jobs::Job job = adapter->read(object);
      const api::ObjectMeta& metadata = job.metadata;
      if (!managed->contains(metadata.key.ns) || !jobs::isQueued(metadata, config)) continue;
      queued.insert(metadata.uid);
      if (job.suspended && !job.ending && !job.runsElsewhere && !metadata.deletionTimestamp &&
          !stopped.contains(metadata.uid)) {
        held.push_back(std::move(job));
      }
    }
  }
  for (const jobs::Job& job : held) {
    const api::OwnerReference* owner = job.metadata.controller();
    if (owner == nullptr || !queued.contains(owner->uid)) {
      waiting.push_back({job.adapter, job.metadata.key});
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
        const jobs::Patch start = job.adapter->start(held, unchanged);
        if (start.edit) {
          start.edit(object);
        } else {
          applyMergePatch(object, start.body);
        }
        return {};
      });
  if (!released) return released.error();
  installer.report("released " + job.text());
  return {};
}

Result<> releasePods(Installer& installer) {
  auto pods = installer.list(api::kPods, jobs::gated::kManagedPods);
  if (!pods) return pods.error();
  const auto started = installer.list(api::kPods, api::labels::kPodSet);
  if (!started) return started.error();
  for (const Json& pod : *started) {
    const std::vector<std::string> gates = jobs::gated::readMember(pod).gates;
    if (std::ranges::count(gates, jobs::gated::kTopologyGate) > 0) pods->push_back(pod);
  }
  if (!pods->empty()) installer.report("lifting gates and finalizers from pods");
  Result<> first;
  for (const Json& object : *pods) {
    const auto released =
        installer.edit(api::kPods, api::readMetadata(object).key, [](Json& pod) -> Result<> {
          jobs::gated::releasePod(pod);
          return {};
        });
    if (!released && first) first = released.error();
  }
  return first;
}

Result<> warnOfGatedTemplates(Installer& installer, const api::Config& config) {
  const auto isGated = [](const api::PodSet& podSet) {
    const jobs::Placement placement = jobs::placementOf(podSet.podTemplate);
    return std::ranges::count(placement.schedulingGates, jobs::gated::kTopologyGate) > 0;
  };
  for (const jobs::Adapter* adapter : jobs::enabledAdapters(config)) {
    const auto objects = installer.list(adapter->resource());
    if (!objects) return objects.error();
    for (const Json& object : *objects) {
      const jobs::Job job = adapter->read(object);
      if (job.ending || std::ranges::none_of(job.podSets, isGated)) continue;
      installer.report(fmt::format(
          "Warning: the {} {} was placed by topology, so any pod that it makes from now on waits "
          "until you remove {} from that pod's spec.schedulingGates",
          adapter->resource().kind, job.metadata.key.text(), jobs::gated::kTopologyGate));
    }
  }
  return {};
}

}  // namespace muster::install
