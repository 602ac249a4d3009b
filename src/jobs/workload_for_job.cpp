#include "jobs/workload_for_job.h"

#include <algorithm>

#include "api/codec.h"
#include "api/submitter.h"
#include "api/well_known.h"
#include "base/patch.h"
#include "jobs/adapter.h"
#include "jobs/naming.h"
#include "jobs/placement.h"
#include "jobs/slices.h"

namespace muster::jobs {
namespace {

Json ownerJson(const api::OwnerReference& owner) {
  JsonObject json{{"apiVersion", owner.apiVersion},
                  {"kind", owner.kind},
                  {"name", owner.name},
                  {"uid", owner.uid.text}};
  if (owner.controller) {
    json["controller"] = true;
    json["blockOwnerDeletion"] = true;
  }
  return json;
}

Json ownerJson(const api::Resource& resource, const Job& job) {
  return ownerJson(
      {resource.apiVersion(), resource.kind, job.metadata.key.name, job.metadata.uid, true});
}

Json specJson(const Job& job, JsonArray templates) {
  Json spec = api::toJson(api::WorkloadSpec{
      .podSets = job.podSets,
      .queueName = std::string(lookup(job.metadata.labels, api::labels::kQueueName)),
      .maximumExecutionTimeSeconds = maximumExecutionTime(job.metadata)});
  JsonArray& podSets = ensure(spec, "podSets").get_array();
  for (std::size_t index = 0; index < std::min(podSets.size(), templates.size()); ++index) {
    ensure(podSets[index], "template") = std::move(templates[index]);
  }
  return spec;
}

// The fields that starting never changes.
bool sameContainers(const api::PodTemplate& left, const api::PodTemplate& right) {
  return left.containersHash == right.containersHash &&
         left.shape->containers == right.shape->containers &&
         left.shape->initContainers == right.shape->initContainers &&
         left.shape->resources == right.shape->resources &&
         left.shape->claimTemplates == right.shape->claimTemplates;
}

// A running job may have the smaller count with which it was admitted.
bool countAgrees(const api::PodSet& wanted, const api::PodSet& stored,
                 const api::Workload& workload, bool placed) {
  if (!placed) return wanted.count == stored.count && wanted.minCount == stored.minCount;
  if (isSlice(workload)) return true;
  if (!stored.minCount || !workload.status.admission) return wanted.count == stored.count;
  return wanted.count >= *stored.minCount && wanted.count <= stored.count;
}

}  // namespace

Json newWorkload(const Job& job, JsonArray templates, const Priority& priority,
                 const api::Config& config) {
  return newWorkload(job.adapter->resource(), job, std::move(templates), priority, config);
}

Json newWorkload(const api::Resource& kind, const Job& job, JsonArray templates,
                 const Priority& priority, const api::Config& config) {
  const api::ObjectMeta& meta = job.metadata;
  const std::string name = generatedWorkloadName(kind, meta.key.name, meta.uid);
  StringMap labels{{api::labels::kJobUid, meta.uid.text}};
  for (const auto* keys : {&config.integrations.labelKeysToCopy, &config.settings.usage.labels}) {
    for (const std::string& key : *keys) {
      if (const auto found = meta.labels.find(key); found != meta.labels.end())
        labels.insert(*found);
    }
  }
  StringMap annotations;
  for (const auto& annotation : meta.annotations) {
    if (annotation.first.starts_with(api::annotations::kProvisioningPrefix) ||
        annotation.first == api::annotations::kAdmissionGatedBy ||
        annotation.first == api::annotations::kSubmitter) {
      annotations.insert(annotation);
    }
  }
  if (asksToBeElastic(meta) && job.adapter != nullptr && job.adapter->canBeElastic() &&
      config.gate(kElasticFeature)) {
    annotations[api::annotations::kElasticJob] = "true";
    annotations[kSliceName] = name;
  }

  Json workload;
  ensure(workload, "apiVersion") = api::kWorkloads.apiVersion();
  ensure(workload, "kind") = api::kWorkloads.kind;
  Json& metadata = ensure(workload, "metadata");
  ensure(metadata, "namespace") = meta.key.ns;
  ensure(metadata, "name") = name;
  ensure(metadata, "labels") = toJson(labels);
  if (!annotations.empty()) ensure(metadata, "annotations") = toJson(annotations);
  ensure(metadata, "finalizers").emplace_array().emplace_back(api::kResourceInUseFinalizer);
  ensure(metadata, "ownerReferences").emplace_array().push_back(ownerJson(kind, job));
  ensure(workload, "spec") = specJson(job, std::move(templates));
  applyMergePatch(workload, priorityPatch(priority));
  return workload;
}

Json nextSlice(const Job& job, std::vector<api::PodSet> podSets, const Json& current,
               const Priority& priority, const api::Config& config) {
  // The job's own templates now carry what its start added.
  JsonArray templates;
  for (const Json& podSet : items(at(current, "spec", "podSets"))) {
    templates.push_back(at(podSet, "template"));
  }
  Job grown = job;
  grown.podSets = std::move(podSets);
  Json slice = newWorkload(grown, std::move(templates), priority, config);
  const api::ObjectMeta replaced = api::readMetadata(current);
  ensure(slice, "metadata", "name") = nextSliceName(job);
  ensure(slice, "metadata", "annotations", kSliceName) = lookup(replaced.annotations, kSliceName);
  ensure(slice, "metadata", "annotations", kReplacementFor) = replaced.key.text();
  return slice;
}

std::string nextSliceName(const Job& job) {
  const api::ObjectMeta& meta = job.metadata;
  return generatedWorkloadName(job.adapter->resource(), meta.key.name, meta.uid,
                               std::to_string(meta.generation) + job.countsVersion);
}

Json workloadSpecPatch(const Job& job, JsonArray templates) {
  return workloadSpecPatch(specJson(job, std::move(templates)));
}

Json workloadSpecPatch(const Json& wantedSpec) {
  Json patch;
  for (const char* field : {"podSets", "queueName", "maximumExecutionTimeSeconds"}) {
    ensure(patch, "spec", field) = at(wantedSpec, field);
  }
  return patch;
}

Json adoptionPatch(const Job& job, const api::Workload& workload) {
  Json patch;
  JsonArray& owners = ensure(patch, "metadata", "ownerReferences").emplace_array();
  for (const api::OwnerReference& owner : workload.metadata.ownerReferences) {
    if (owner.uid != job.metadata.uid) owners.push_back(ownerJson(owner));
  }
  owners.push_back(ownerJson(job.adapter->resource(), job));
  ensure(patch, "metadata", "labels", api::labels::kJobUid) = job.metadata.uid.text;
  JsonArray& finalizers = ensure(patch, "metadata", "finalizers").emplace_array();
  for (const std::string& name : workload.metadata.finalizers) {
    if (name != api::kResourceInUseFinalizer) finalizers.emplace_back(name);
  }
  finalizers.emplace_back(api::kResourceInUseFinalizer);
  return patch;
}

Json priorityPatch(const Priority& priority) {
  Json patch;
  ensure(patch, "spec", "priority") = priority.value;
  Json& source = ensure(patch, "spec", "priorityClassRef");
  if (priority.source) {
    source = JsonObject{{"group", priority.source->group},
                        {"kind", priority.source->kind},
                        {"name", priority.source->name}};
  }
  return patch;
}

bool hasDrifted(const Job& job, const api::Workload& workload) {
  const api::WorkloadSpec& spec = workload.spec;
  if (job.frozen) return false;
  if (job.podSets.size() != spec.podSets.size()) return true;
  const bool prebuilt = !prebuiltWorkloadName(job.metadata).empty();
  if (!prebuilt && (spec.queueName != lookup(job.metadata.labels, api::labels::kQueueName) ||
                    spec.maximumExecutionTimeSeconds != maximumExecutionTime(job.metadata))) {
    return true;
  }
  // A running job without muster's marks was started by another controller, in a way of its own.
  const bool placed = !job.suspended || isPlaced(job, workload);
  for (std::size_t index = 0; index < spec.podSets.size(); ++index) {
    const api::PodSet& wanted = job.podSets[index];
    const api::PodSet& stored = spec.podSets[index];
    if (wanted.name != stored.name || !countAgrees(wanted, stored, workload, placed) ||
        !sameContainers(wanted.podTemplate, stored.podTemplate)) {
      return true;
    }
    if (placed || prebuilt) continue;
    if (placementOf(wanted.podTemplate) != placementOf(stored.podTemplate) ||
        wanted.podTemplate.shape->requiredNodeAffinity !=
            stored.podTemplate.shape->requiredNodeAffinity) {
      return true;
    }
  }
  return false;
}

}  // namespace muster::jobs
