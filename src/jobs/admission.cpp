#include "jobs/admission.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/topology_rules.h"
#include "api/well_known.h"
#include "base/names.h"
#include "jobs/gated/marks.h"
#include "jobs/gated/review.h"
#include "jobs/growth.h"
#include "jobs/naming.h"
#include "jobs/placement.h"
#include "jobs/registry.h"
#include "jobs/slices.h"
#include "jobs/topology.h"

namespace muster::jobs {
namespace {

void refuseLabel(Verdict& verdict, std::string_view name, std::string_view reason) {
  verdict.refusals.push_back(fmt::format("metadata.labels[{}]: {}", name, reason));
}

void refuseGate(Verdict& verdict, std::string_view reason) {
  verdict.refusals.push_back(
      fmt::format("metadata.annotations[{}]: {}", api::annotations::kAdmissionGatedBy, reason));
}

std::vector<std::string_view> gatesOf(const Job& job) {
  return splitList(lookup(job.metadata.annotations, api::annotations::kAdmissionGatedBy));
}

void reviewValues(const Job& job, Verdict& verdict) {
  const api::ObjectMeta& meta = job.metadata;
  const std::string_view queue = lookup(meta.labels, api::labels::kQueueName);
  if (!queue.empty() && !isDnsSubdomain(queue)) {
    refuseLabel(verdict, api::labels::kQueueName,
                fmt::format("\"{}\" cannot name a LocalQueue: use lower-case letters, digits, '-' "
                            "and '.'",
                            queue));
  }
  const std::string_view prebuilt = prebuiltWorkloadName(meta);
  if (!prebuilt.empty() && !isDnsSubdomain(prebuilt)) {
    refuseLabel(verdict, api::labels::kPrebuiltWorkload,
                fmt::format("\"{}\" cannot name a Workload", prebuilt));
  }
  if (meta.labels.contains(api::labels::kMaxExecTime) && !maximumExecutionTime(meta)) {
    refuseLabel(verdict, api::labels::kMaxExecTime, "must be a whole number of seconds above 0");
  }
  // A gated kind may show only one of its Workload's pods.
  for (std::string& refusal : topologyRefusals(job.podSets, job.adapter != nullptr)) {
    verdict.refusals.push_back(std::move(refusal));
  }
  const auto gates = gatesOf(job);
  for (const std::string_view gate : gates) {
    if (gate.find('/') == std::string_view::npos || !isQualifiedName(gate) ||
        std::ranges::count(gates, gate) > 1) {
      refuseGate(verdict, "must list distinct names such as example.com/controller, with commas");
      break;
    }
  }
}

void reviewElastic(const Job& job, const api::Config& config, Verdict& verdict) {
  if (!asksToBeElastic(job.metadata)) return;
  const auto refuse = [&](std::string_view reason) {
    verdict.refusals.push_back(
        fmt::format("metadata.annotations[{}]: {}", api::annotations::kElasticJob, reason));
  };
  if (!config.gate(kElasticFeature)) {
    refuse(fmt::format("needs the feature gate {}", kElasticFeature));
  } else if (job.adapter == nullptr || !job.adapter->canBeElastic()) {
    refuse("is unsupported on this kind; only a Job and the Ray kinds can be elastic");
  } else if (!prebuiltWorkloadName(job.metadata).empty() ||
             job.metadata.annotations.contains(api::annotations::kJobMinParallelism)) {
    refuse("cannot go with partial admission or a prebuilt Workload");
  } else if (std::ranges::any_of(job.podSets, api::asksForPlacement,
                                 &api::PodSet::topologyRequest)) {
    refuse("is unsupported together with a topology annotation");
  }
}

void reviewCreate(const Adapter& adapter, Json& object, const ReviewContext& context,
                  Verdict& verdict) {
  giveDefaultQueue(object, context);
  const Job job = adapter.read(object);
  if (!isQueued(job.metadata, context.config)) return;
  verdict.refusals = adapter.validate(object, nullptr);
  reviewNewJob(job, context.config, verdict);
  adapter.hold(object);
}

// `kubectl apply` replaces a custom resource's lists whole, and with them what the start added to
// the templates in them. Pods made from those would be neither on their flavor nor gated.
void keepWhatTheStartAdded(const Job& job, const Job& old, Json& object) {
  std::vector<Placement> placements;
  placements.reserve(job.podSets.size());
  bool lost = false;
  for (const api::PodSet& podSet : job.podSets) {
    Placement& placement = placements.emplace_back(placementOf(podSet.podTemplate));
    const auto before = std::ranges::find(old.podSets, podSet.name, &api::PodSet::name);
    if (before == old.podSets.end() ||
        !before->podTemplate.annotations.contains(api::annotations::kWorkload) ||
        placement.annotations.contains(api::annotations::kWorkload)) {
      continue;
    }
    lost = true;
    const Placement had = placementOf(before->podTemplate);
    placement.labels.insert(had.labels.begin(), had.labels.end());
    placement.annotations.insert(had.annotations.begin(), had.annotations.end());
    placement.nodeSelector.insert(had.nodeSelector.begin(), had.nodeSelector.end());
    keepTopologyGate(placement, std::ranges::count(had.schedulingGates, gated::kTopologyGate) > 0);
    for (const api::Toleration& toleration : had.tolerations) {
      if (std::ranges::count(placement.tolerations, toleration) == 0) {
        placement.tolerations.push_back(toleration);
      }
    }
  }
  if (!lost) return;
  const Patch patch = job.adapter->start(job, placements);
  if (patch.edit) patch.edit(object);
}

void reviewUpdate(const Adapter& adapter, Json& object, const Json& oldObject,
                  const ReviewContext& context, Verdict& verdict) {
  Job job = adapter.read(object);
  const Job old = adapter.read(oldObject);
  const bool queued = isQueued(job.metadata, context.config);
  if (!queued && !isQueued(old.metadata, context.config)) return;
  // Taking the label away is no way around a queue that would have been given by default.
  if (!queued && context.namespaceHasDefaultQueue) {
    refuseLabel(verdict, api::labels::kQueueName,
                "cannot be removed in a namespace with a default LocalQueue");
  }
  if (queued && (old.suspended || old.runsElsewhere) && !job.suspended) {
    adapter.hold(object);
    job.suspended = true;
    verdict.warnings.emplace_back("this job stays suspended until its queue admits it");
  }
  reviewJobEdit(job, old, verdict);
  if (!old.suspended && !job.suspended) {
    keepWhatTheStartAdded(job, old, object);
    // Pods that were made before muster could stop the job would run on through their grace.
    if (!old.ending && outgrows(adapter.read(object), old)) {
      adapter.hold(object);
      verdict.warnings.emplace_back(
          "this edit needs another admission, so the job stops until its queue starts it again");
    }
  }

  // A fault that is already stored must not block other edits, such as removing a finalizer.
  Verdict before;
  if (isQueued(old.metadata, context.config)) {
    before.refusals = adapter.validate(oldObject, &oldObject);
    reviewValues(old, before);
    reviewElastic(old, context.config, before);
  }
  Verdict after{.refusals = adapter.validate(object, &oldObject)};
  reviewValues(job, after);
  reviewElastic(job, context.config, after);
  for (std::string& refusal : after.refusals) {
    if (std::ranges::count(before.refusals, refusal) == 0) {
      verdict.refusals.push_back(std::move(refusal));
    }
  }
}

}  // namespace

bool isQueued(const api::ObjectMeta& job, const api::Config& config) {
  return config.manageJobsWithoutQueueName || !lookup(job.labels, api::labels::kQueueName).empty();
}

Verdict review(const Adapter& adapter, Json& object, const Json* old,
               const ReviewContext& context) {
  Verdict verdict;
  if (context.covered || adapter.runsElsewhere(object)) return verdict;
  if (old == nullptr) {
    reviewCreate(adapter, object, context, verdict);
  } else if (!context.ownWrite) {
    reviewUpdate(adapter, object, *old, context, verdict);
  }
  return verdict;
}

Verdict review(const api::Resource& kind, Json& object, const Json* old,
               const ReviewContext& context) {
  for (const Adapter* adapter : enabledAdapters(context.config)) {
    if (adapter->resource() == kind) return review(*adapter, object, old, context);
  }
  for (const gated::Kind* parent :
       {&gated::kDeployment, &gated::kStatefulSet, &gated::kLeaderWorkerSet}) {
    if (parent->resource == kind) return gated::reviewParent(*parent, object, old, context);
  }
  return kind == api::kPods ? gated::reviewPod(object, old, context) : Verdict();
}

void giveDefaultQueue(Json& object, const ReviewContext& context) {
  if (context.namespaceHasDefaultQueue &&
      asText(at(object, "metadata", "labels", api::labels::kQueueName)).empty()) {
    ensure(object, "metadata", "labels", api::labels::kQueueName) = api::kDefaultLocalQueue;
  }
}

void reviewNewJob(const Job& job, const api::Config& config, Verdict& verdict) {
  reviewValues(job, verdict);
  reviewElastic(job, config, verdict);
  for (const api::PodSet& podSet : job.podSets) {
    if (!podSet.podTemplate.shape->claimTemplates.empty() &&
        config.resources.deviceClassMappings.empty()) {
      verdict.warnings.emplace_back(
          "resource claims are unsupported without deviceClassMappings: this job will wait");
    }
  }
}

void reviewJobEdit(const Job& job, const Job& old, Verdict& verdict) {
  const auto changed = [&](const char* name) {
    return lookup(job.metadata.labels, name) != lookup(old.metadata.labels, name);
  };
  const bool hadClass = old.metadata.labels.contains(api::labels::kPriorityClass);
  const bool hasClass = job.metadata.labels.contains(api::labels::kPriorityClass);
  if (hadClass && !hasClass) {
    refuseLabel(verdict, api::labels::kPriorityClass, "cannot be removed; name another class");
  }
  if (prebuiltWorkloadName(job.metadata) != prebuiltWorkloadName(old.metadata)) {
    refuseLabel(verdict, api::labels::kPrebuiltWorkload, "cannot change");
  }
  if (asksToBeElastic(job.metadata) != asksToBeElastic(old.metadata)) {
    verdict.refusals.push_back(
        fmt::format("metadata.annotations[{}]: cannot change", api::annotations::kElasticJob));
  }
  const auto oldGates = gatesOf(old);
  for (const std::string_view gate : gatesOf(job)) {
    if (std::ranges::count(oldGates, gate) == 0) {
      refuseGate(verdict, fmt::format("{} cannot be added after creation", gate));
    }
  }
  if (old.suspended || job.suspended) return;
  // With no admitted Workload waiting for it, such a job is stopped and queued like any other.
  if (!old.metadata.labels.contains(api::labels::kQueueName) &&
      job.metadata.annotations.contains(kAdopted)) {
    return;
  }
  for (const char* name : {api::labels::kQueueName, api::labels::kMaxExecTime}) {
    if (changed(name)) refuseLabel(verdict, name, "cannot change while the job runs");
  }
  if (!hadClass && hasClass) {
    refuseLabel(verdict, api::labels::kPriorityClass, "cannot be added while the job runs");
  }
}

}  // namespace muster::jobs
