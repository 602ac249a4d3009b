#include "controllers/pods/gated_pods.h"

#include <algorithm>
#include <set>

#include "api/well_known.h"
#include "controllers/cluster.h"
#include "jobs/admission.h"
#include "jobs/slices.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

using jobs::gated::Source;

std::vector<std::string> groupTerms(const GatedPods::GroupId& id) {
  if (id.source != Source::LeaderWorkerSet) return {id.packed().text()};
  return {id.packed().text(), id.packedParent().text()};
}

jobs::gated::Stage stageOf(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  return {.reserved = lifecycle::isReserved(status),
          .admitted = lifecycle::isAdmitted(status),
          .evicted = lifecycle::isEvicted(status),
          .over = lifecycle::isFinished(status) || workload.metadata.deletionTimestamp};
}

}  // namespace

GatedPods::GatedPods(net::Scheduler& scheduler, kube::ApiServer& server, const api::Config& config,
                     Cluster& cluster)
    : members(scheduler, server, api::kPods, jobs::gated::readMember,
              {.labelSelector = jobs::gated::kManagedPods}),
      config_(config),
      cluster_(cluster),
      membersByGroup_(members.addIndex([](const Member& member) {
        return member.traits->group.source == Source::Pod ? std::vector<std::string>()
                                                          : groupTerms(member.group());
      })),
      workloadsByGroup_(cluster.workloads.addIndex([](const api::Workload& workload) {
        const auto id = groupOf(workload);
        return id ? groupTerms(*id) : std::vector<std::string>();
      })) {
  for (const auto* kind : {&jobs::gated::kStatefulSet, &jobs::gated::kLeaderWorkerSet}) {
    if (!kind->isEnabled(config)) continue;
    parents.emplace_back(
        scheduler, server, kind->resource,
        [kind](const Json& object) { return jobs::gated::readParent(*kind, object); },
        kube::Selection{.optional = true});
  }
}

jobs::gated::Group GatedPods::group(const GroupId& id, Time now) const {
  jobs::gated::Group group{.id = id, .now = now};
  if (id.source != Source::Pod) {
    group.members = members.byIndex(membersByGroup_, id.packed().text());
    std::ranges::stable_sort(group.members, {},
                             [](const auto& member) { return member->metadata.creationTimestamp; });
  } else if (auto pod = members.find(id.key); pod && pod->traits->group.source == Source::Pod) {
    group.members.push_back(std::move(pod));
  }
  // Until the namespace is cached, the webhook's judgement stands.
  const auto ns = cluster_.namespaces.find({"", id.key.ns});
  bool queued = !ns || config_.managedJobsNamespaceSelector.matches(ns->metadata.labels);
  if (const jobs::gated::Kind* kind = id.parentKind()) {
    for (const kube::Cache<Parent>& cache : parents) {
      if (cache.resource() == kind->resource) group.parent = cache.find(id.key);
    }
    queued = queued && kind->isEnabled(config_) &&
             (!group.parent || jobs::isQueued(group.parent->job.metadata, config_));
    group.parentQueued = queued && group.parent;
  } else if (id.source != Source::ElasticJob) {
    queued = queued && jobs::gated::queuesPods(config_);
  }
  group.workload = currentWorkload(group);
  if (group.workload) group.stage = stageOf(*group.workload);

  // A group that holds quota is seen through to its end, whatever the labels say by then.
  const bool needsLabel = !config_.manageJobsWithoutQueueName &&
                          (id.source == Source::Pod || id.source == Source::Group);
  std::erase_if(group.members, [&](const auto& member) {
    const bool labelled = !lookup(member->traits->labels, api::labels::kQueueName).empty();
    if ((queued || group.stage.reserved) && (labelled || !needsLabel)) return false;
    group.unqueued.push_back(member);
    return true;
  });
  group.setStrangersAside();
  return group;
}

std::shared_ptr<const api::Workload> GatedPods::currentWorkload(
    const jobs::gated::Group& group) const {
  std::vector<WorkloadPtr> all = workloadsOf(group.id);
  if (group.id.source == Source::ElasticJob) {
    jobs::keepCurrentSlices(all);
    return all.empty() ? nullptr : all.front();
  }
  const std::string name = group.workloadName();
  const auto found = std::ranges::find_if(
      all, [&](const WorkloadPtr& each) { return each->metadata.key.name == name; });
  if (found != all.end()) return *found;
  return group.id.source == Source::Pod ? cluster_.admittedUnclaimed({group.id.key.ns, name})
                                        : nullptr;
}

std::vector<WorkloadPtr> GatedPods::workloadsOf(const GroupId& id) const {
  return cluster_.workloads.byIndex(workloadsByGroup_, id.packed().text());
}

std::optional<GatedPods::GroupId> GatedPods::groupOf(const api::Workload& workload) {
  if (!jobs::isSlice(workload)) return jobs::gated::groupOfWorkload(workload.metadata);
  return GroupId{Source::ElasticJob, {workload.metadata.key.ns, jobs::originOf(workload)}};
}

kube::Cache<GatedPods::Parent>* GatedPods::parentsOf(const GroupId& id) {
  for (kube::Cache<Parent>& cache : parents) {
    if (id.parentKind() != nullptr && cache.resource() == id.parentKind()->resource) return &cache;
  }
  return nullptr;
}

void GatedPods::onChange(const std::function<void(const GroupId&)>& listener) {
  members.onChange([listener](const auto& before, const auto& after) {
    if (before) listener(before->group());
    if (after && (!before || before->traits != after->traits)) listener(after->group());
  });
  for (kube::Cache<Parent>& cache : parents) {
    const Source source = cache.resource() == jobs::gated::kStatefulSet.resource
                              ? Source::StatefulSet
                              : Source::LeaderWorkerSet;
    cache.onChange([this, listener, source](const auto& before, const auto& after) {
      const GroupId first{source, (after ? after : before)->job.metadata.key};
      const std::string term = first.packedParent().text();
      std::set<std::int32_t> indexes;
      for (const auto& member : members.byIndex(membersByGroup_, term)) {
        indexes.insert(member->traits->group.index);
      }
      for (const WorkloadPtr& workload : cluster_.workloads.byIndex(workloadsByGroup_, term)) {
        indexes.insert(groupOf(*workload)->index);
      }
      for (const std::int32_t index : indexes) listener({source, first.key, index});
    });
  }
}

}  // namespace muster::controllers
