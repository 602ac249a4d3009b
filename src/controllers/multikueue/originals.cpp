#include "controllers/multikueue/originals.h"

#include <fmt/format.h>

#include <algorithm>

#include "jobs/registry.h"
#include "jobs/slices.h"
#include "lifecycle/dispatch.h"
#include "lifecycle/state.h"
#include "multikueue/managed_by.h"

namespace muster::controllers {
namespace {

std::optional<jobs::gated::GroupId> gatedGroupOf(const Context& context,
                                                 const api::Workload& workload) {
  if (!jobs::gated::queuesPods(context.config)) return std::nullopt;
  return jobs::gated::groupOfWorkload(workload.metadata);
}

multikueue::Subject subjectOfGroup(const Context& context, jobs::gated::GroupId id) {
  const jobs::gated::Kind* parent = id.parentKind();
  if (parent == nullptr) return {.kind = &api::kPods};
  multikueue::Subject subject{.kind = &parent->resource, .keepsOwnStatus = true};
  if (std::exchange(id.index, 0) == 0) return subject;
  subject.follows.emplace();
  for (const WorkloadPtr& first : context.cluster.gated->workloadsOf(id)) {
    if (lifecycle::mayRun(*first)) subject.follows = first->status.clusterName.valueOr("");
  }
  return subject;
}

// Null unless it is cached.
JobPtr jobBehind(const JobKind& kind, const api::Workload& workload) {
  const api::OwnerReference& owner = *workload.metadata.controller();
  JobPtr job = kind.cache.find({workload.metadata.key.ns, owner.name});
  return job && job->metadata.uid == owner.uid ? job : nullptr;
}

template <class T>
Original originalIn(kube::Cache<T>& cache, const api::ObjectMeta& metadata, const Key& workload) {
  return {.kind = cache.resource(),
          .metadata = metadata,
          .whole = [&cache, &metadata, workload](
                       WholeObjects& objects,
                       WorkQueue& queue) { return objects.get(cache, metadata, queue, workload); },
          .copy = std::bind_front(multikueue::copyOfGated, cache.resource()),
          .observe = [&cache](const Json& object) { cache.observe(object); }};
}

std::vector<Original> originalsOfGroup(const Context& context, const api::Workload& workload,
                                       const jobs::gated::GroupId& id) {
  GatedPods& gated = *context.cluster.gated;
  const Key& key = workload.metadata.key;
  const jobs::gated::Group group = gated.group(id, context.scheduler.now());
  std::vector<Original> originals;
  if (group.workload.get() != &workload) return originals;
  if (id.parentKind() != nullptr) {
    if (id.index == 0) {
      originals.push_back(originalIn(*gated.parentsOf(id), group.parent->job.metadata, key));
    }
    return originals;
  }
  const jobs::gated::Census census = jobs::gated::censusOf(group);
  for (const auto& member : group.members) {
    const auto lists = [&](const auto& pods) { return std::ranges::count(pods, member.get()) > 0; };
    if (lists(census.surplus) || lists(census.misfits)) continue;
    Original& pod = originals.emplace_back(originalIn(gated.members, member->metadata, key));
    pod.ended = member->terminal;
    pod.follows = member->active();
    pod.outdated = member->active() && lifecycle::evictionsOf(workload.status) > 0;
  }
  return originals;
}

}  // namespace

multikueue::Subject subjectOf(const Context& context, const api::Workload& workload) {
  if (jobs::isSlice(workload)) return {.unfit = "An elastic job cannot run in another cluster"};
  if (const auto id = gatedGroupOf(context, workload)) return subjectOfGroup(context, *id);
  const api::OwnerReference* owner = workload.metadata.controller();
  if (owner == nullptr) {
    if (context.cluster.claimantOf(workload.metadata.key)) return {};
    return {.unfit = "A Workload without a job cannot run in another cluster"};
  }
  const JobKind* kind = context.cluster.kindOf(*owner);
  const std::string_view field =
      kind == nullptr ? "" : multikueue::managedByPath(kind->adapter.resource());
  if (field.empty() || (std::ranges::count(jobs::allAdapters(), &kind->adapter) == 0 &&
                        !context.config.gate("MultiKueueAdaptersForCustomJobs"))) {
    return {.unfit = "The kind " + owner->kind + " cannot run in another cluster"};
  }
  const JobPtr job = jobBehind(*kind, workload);
  if (!job) return {};
  if (job->delegated) return {.kind = &kind->adapter.resource()};
  return {.unfit = fmt::format("The {} would also run here: create it again with {} set to {}",
                               owner->kind, field, api::multikueue::kController)};
}

std::vector<Original> originalsOf(const Context& context, const api::Workload& workload) {
  if (const auto id = gatedGroupOf(context, workload)) {
    return originalsOfGroup(context, workload, *id);
  }
  JobKind& kind = *context.cluster.kindOf(*workload.metadata.controller());
  const JobPtr job = jobBehind(kind, workload);
  std::vector<Original> originals;
  Original& only =
      originals.emplace_back(originalIn(kind.cache, job->metadata, workload.metadata.key));
  only.ended = static_cast<bool>(job->ending);
  // A start or a stop cannot change the templates of a Job that has a start time.
  only.follows = !job->ending && !job->suspended && !job->stopping;
  only.outdated = !job->ending && job->reportsPods && job->suspended && !job->stopping;
  only.copy = [&kind, job](const Json& whole, const multikueue::Sender& sender) {
    return multikueue::copyOfJob(*job, kind.joined(whole), sender);
  };
  return originals;
}

}  // namespace muster::controllers
