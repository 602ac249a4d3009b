#include "jobs/parts.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "jobs/growth.h"
#include "jobs/registry.h"

namespace muster::jobs {
namespace {

// Null unless the controller is a job of a built-in kind. What rights the controllers of other
// kinds have is not known.
const api::OwnerReference* controllingJob(const api::ObjectMeta& part, const api::Config& config) {
  const api::OwnerReference* owner = part.controller();
  if (owner == nullptr) return nullptr;
  for (const Adapter* adapter : enabledAdapters(config)) {
    const api::Resource& kind = adapter->resource();
    if (kind.kind == owner->kind && kind.apiVersion() == owner->apiVersion &&
        std::ranges::count(allAdapters(), adapter) > 0) {
      return owner;
    }
  }
  return nullptr;
}

Verdict refusedPart(std::string_view path, const api::OwnerReference& job, std::string_view deed) {
  return {.refusals = {fmt::format("{}: only the controller of {} {} may {}", path, job.kind,
                                   job.name, deed)}};
}

bool queueIsCompulsory(const ReviewContext& context) {
  return context.config.manageJobsWithoutQueueName || context.namespaceHasDefaultQueue;
}

// A job's controller replaces a pod that it no longer recognises, and the pod runs on.
Verdict reviewPodOfAJob(const api::ObjectMeta& pod, const api::ObjectMeta& old,
                        const api::OwnerReference& job) {
  const char* mark = api::annotations::kWorkload;
  if (pod.controller() == nullptr || *pod.controller() != job) {
    return refusedPart("metadata.ownerReferences", job, "release its pod");
  }
  if (!std::ranges::includes(pod.labels, old.labels)) {
    return refusedPart("metadata.labels", job, "change or remove a label of its pod");
  }
  if (lookup(pod.annotations, mark) != lookup(old.annotations, mark)) {
    return refusedPart(fmt::format("metadata.annotations[{}]", mark), job, "change this");
  }
  return {};
}

Verdict reviewJobOfAJob(const Job& part, const Job& old, const api::OwnerReference& job,
                        const ReviewContext& context) {
  const bool labelled = !lookup(old.metadata.labels, api::labels::kQueueName).empty();
  const bool waits = old.suspended && (queueIsCompulsory(context) || labelled);
  if (!hasBeenStarted(old) && !waits) return {};
  // With a queue of its own, a released part is queued like any other job.
  if (part.metadata.controller() == nullptr || *part.metadata.controller() != job) {
    if (isQueued(part.metadata, context.config) && !context.covered) return {};
    return refusedPart("metadata.ownerReferences", job, "release a part of it");
  }
  if (!context.covered || (part.suspended == old.suspended && !outgrows(part, old))) return {};
  return refusedPart("spec", job, "start, stop or enlarge a part of it; edit that job instead");
}

}  // namespace

Verdict reviewPart(const api::Resource& kind, const Json& object, const Json* old,
                   const ReviewContext& context) {
  if (context.ownWrite) return {};
  const api::ObjectMeta now = api::readMetadata(object);
  const api::ObjectMeta before = old != nullptr ? api::readMetadata(*old) : api::ObjectMeta();
  const api::OwnerReference* claimed = controllingJob(now, context.config);
  const api::OwnerReference* had = controllingJob(before, context.config);

  const bool wouldBeQueued = queueIsCompulsory(context) || isQueued(now, context.config) ||
                             isQueued(before, context.config);
  if (claimed != nullptr && (had == nullptr || *had != *claimed) && context.covered &&
      wouldBeQueued) {
    return refusedPart("metadata.ownerReferences", *claimed,
                       "make an object a part of it, which no queue would charge; set "
                       "controller: false to keep it as an owner");
  }
  if (had == nullptr) return {};
  if (kind == api::kPods) {
    const bool charged = before.annotations.contains(api::annotations::kWorkload);
    return charged && queueIsCompulsory(context) ? reviewPodOfAJob(now, before, *had) : Verdict();
  }
  for (const Adapter* adapter : enabledAdapters(context.config)) {
    if (adapter->resource() != kind) continue;
    return reviewJobOfAJob(adapter->read(object), adapter->read(*old), *had, context);
  }
  return {};
}

}  // namespace muster::jobs
