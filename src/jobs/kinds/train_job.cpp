#include <fmt/format.h>

#include <algorithm>

#include "base/field_path.h"
#include "base/patch.h"
#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/reading.h"
#include "jobs/template_json.h"

namespace muster::jobs {
namespace {

constexpr const char* kTrainerGroup = "trainer.kubeflow.org";
constexpr const char* kPatchManager = "kueue.x-k8s.io/manager";
constexpr const char* kPatchedJobs = "trainingRuntimeSpec.template.spec.replicatedJobs";
constexpr const char* kPodOfJob = "template.spec.template";
// More than a Workload holds, and few enough to compare each with each.
constexpr std::size_t kMostPatchedJobs = 32;

bool isOwnPatch(const Json& patch) {
  return asText(at(patch, "manager")) == kPatchManager;
}

// Only what a placement holds: the rest of a patch changes no request.
void applyPodPatch(Json& pod, const Json& patch) {
  for (const char* path : {"metadata.labels", "metadata.annotations", "spec.nodeSelector",
                           "spec.tolerations", "spec.affinity", "spec.schedulingGates"}) {
    if (const Json& value = atPath(patch, path); !value.is_null()) {
      applyMergePatch(*ensurePath(pod, path), value);
    }
  }
}

// Null if the replicated job has none of that name.
Json* containerOf(Json& job, std::string_view name) {
  if (!at(atPath(job, kPodOfJob), "spec", "containers").is_array()) return nullptr;
  for (Json& container : ensure(*ensurePath(job, kPodOfJob), "spec", "containers").get_array()) {
    if (asText(at(container, "name")) == name) return &container;
  }
  return nullptr;
}

// A later variable overrides an earlier one of its name.
void append(Json& container, const char* list, const Json& entry) {
  Json& entries = ensure(container, list);
  (entries.is_array() ? entries.get_array() : entries.emplace_array()).push_back(entry);
}

void overrideNode(Json& container, const Json& trainer, bool isTrainer) {
  if (!members(at(trainer, "resourcesPerNode")).empty()) {
    ensure(container, "resources") = at(trainer, "resourcesPerNode");
  }
  for (const char* field : {"image", "command", "args"}) {
    if (isTrainer && !at(trainer, field).is_null()) ensure(container, field) = at(trainer, field);
  }
  for (const Json& variable : items(at(trainer, "env"))) append(container, "env", variable);
}

void overrideInitializer(Json& container, const Json& initializer) {
  if (const Json& uri = at(initializer, "storageUri"); !uri.is_null()) {
    append(container, "env", JsonObject{{"name", "STORAGE_URI"}, {"value", uri}});
  }
  for (const Json& variable : items(at(initializer, "env"))) append(container, "env", variable);
  if (const Json& secret = at(initializer, "secretRef"); !secret.is_null()) {
    Json source;
    ensure(source, "secretRef") = secret;
    append(container, "envFrom", source);
  }
}

void overrideJob(Json& job, const Json& spec, const Json& policy) {
  const Json& trainer = at(spec, "trainer");
  const std::string step(asText(
      at(job, "template", "metadata", "labels", "trainer.kubeflow.org/trainjob-ancestor-step")));
  const bool isTrainer = step == "trainer";
  const bool isMpi = at(policy, "mpi").is_object();
  const bool isMpiNode = isMpi && asText(at(job, "name")) == "node";
  const bool launcherTrains = isTrue(at(policy, "mpi", "runLauncherAsNode"));
  if (!step.empty()) ensure(job, "replicas") = 1;

  std::int32_t pods = int32Or(at(job, "template", "spec", "parallelism"), 1);
  if (isTrainer && !policy.is_null()) pods = int32Or(at(policy, "numNodes"), 1);
  if (const Json& nodes = at(trainer, "numNodes"); !nodes.is_null()) {
    if (isMpiNode) pods = std::max(int32Or(nodes, 1) - (launcherTrains ? 1 : 0), 1);
    if (isTrainer && !isMpi) pods = int32Or(nodes, 1);
  }
  for (const char* field : {"parallelism", "completions"}) {
    ensure(job, "template", "spec", field) = pods;
  }
  // The container `node` is the one that trains, and an initializer's is named after its step.
  if (isTrainer || (isMpiNode && launcherTrains)) {
    if (Json* node = containerOf(job, "node")) overrideNode(*node, trainer, isTrainer);
  } else if (Json* container = containerOf(job, step);
             container && step.ends_with("-initializer")) {
    overrideInitializer(*container, at(spec, "initializer", step.substr(0, step.find('-'))));
  }
}

// The JobSet that the Trainer makes of the job. Without the runtime, only the replicated jobs that
// a start has named are known.
Json renderJobSet(const Json& object, bool withOwnPatch) {
  const Json& runtime = at(object, kReferencedSpec);
  JsonArray jobs(items(at(runtime, "template", "spec", "replicatedJobs")),
                 boost::json::storage_ptr());
  for (Json& job : jobs) overrideJob(job, at(object, "spec"), at(runtime, "mlPolicy"));
  for (const Json& patch : items(at(object, "spec", "runtimePatches"))) {
    if (isOwnPatch(patch) && !withOwnPatch) continue;
    for (const Json& patched : items(atPath(patch, kPatchedJobs))) {
      if (runtime.is_null() && isOwnPatch(patch) && jobs.size() < kMostPatchedJobs) {
        jobs.push_back(patched);
      }
      for (Json& job : jobs) {
        if (at(job, "name") != at(patched, "name")) continue;
        applyPodPatch(*ensurePath(job, kPodOfJob), atPath(patched, kPodOfJob));
      }
    }
  }
  Json jobSet;
  ensure(jobSet, "runtime", "replicatedJobs") = std::move(jobs);
  return jobSet;
}

class TrainJob final : public SuspendedKind {
 public:
  TrainJob()
      : SuspendedKind({.framework = "trainer.kubeflow.org/trainjob",
                       .resource = {kTrainerGroup, "v1alpha1", "TrainJob", "trainjobs", true},
                       .podLabel = "jobset.sigs.k8s.io/jobset-name"}) {}

  // Its JobSet may be of a kind that muster is not told to follow.
  bool wrapsOthers() const override { return true; }

  std::vector<api::Resource> referencedKinds() const override {
    return {{kTrainerGroup, "v1alpha1", "ClusterTrainingRuntime", "clustertrainingruntimes"},
            {kTrainerGroup, "v1alpha1", "TrainingRuntime", "trainingruntimes", true}};
  }

  std::vector<Reference> referencesOf(const Json& object) const override {
    return {referenceOf(object)};
  }

  static Reference referenceOf(const Json& object) {
    const Json& reference = at(object, "spec", "runtimeRef");
    const std::string_view kind = asText(at(reference, "kind"));
    return {std::string(kind.empty() ? "ClusterTrainingRuntime" : kind),
            std::string(asText(at(reference, "name")))};
  }

  // The webhook does not have the runtime.
  std::vector<std::string> validate(const Json& object, const Json* /*old*/) const override {
    Roles roles(object);
    if (referenceOf(object).name.empty()) roles.fault("spec.runtimeRef.name", "is required");
    roles.count("spec.trainer.numNodes");
    for (const char* list : {"requests", "limits"}) {
      for (const auto& entry : members(at(object, "spec", "trainer", "resourcesPerNode", list))) {
        if (Quantity::fromJson(entry.value())) continue;
        roles.fault(fmt::format("spec.trainer.resourcesPerNode.{}[{}]", list,
                                std::string_view(entry.key())),
                    "must be an amount");
      }
    }
    return std::move(roles.faults);
  }

 private:
  void addRoles(Roles& roles) const override {
    if (at(roles.object, kReferencedSpec).is_null()) {
      const Reference missing = referenceOf(roles.object);
      roles.fault("spec.runtimeRef",
                  fmt::format("{} {} does not exist", missing.kind, missing.name));
    }
    const Json jobSet = renderJobSet(roles.object, true);
    Roles rendered(jobSet);
    addJobSetRoles(rendered, "runtime");
    roles.all = std::move(rendered.all);
    roles.faults.insert(roles.faults.end(), rendered.faults.begin(), rendered.faults.end());
  }

  void readState(const Json& object, Job& job) const override {
    const Json& status = at(object, "status");
    job.incomplete = at(object, kReferencedSpec).is_null();
    // An edit of the runtime does not reach a JobSet that runs.
    job.frozen = !job.suspended;
    readJobSetProgress(at(renderJobSet(object, true), "runtime"), at(status, "jobsStatus"), job);
    if (job.incomplete) {
      job.restarts = false;
      job.reclaimablePods.clear();
    }
    job.ending = endingOf(status, "Complete", "Failed");
  }

  void place(Json& object, const Placing& placing) const override {
    JsonArray patches;
    for (const Json& patch : items(at(object, "spec", "runtimePatches"))) {
      if (!isOwnPatch(patch)) patches.push_back(patch);
    }
    if (placing.starting && !placing.roles.empty()) patches.push_back(ownPatch(object, placing));
    Json& spec = ensure(object, "spec");
    ensure(spec, "runtimePatches") = std::move(patches);
    if (items(at(spec, "runtimePatches")).empty()) spec.get_object().erase("runtimePatches");
  }

  static Json ownPatch(const Json& object, const Placing& placing) {
    const Json unplaced = renderJobSet(object, false);
    Json patch = JsonObject{{"manager", kPatchManager}};
    JsonArray& jobs = ensurePath(patch, kPatchedJobs)->emplace_array();
    for (std::size_t index = 0; index < placing.roles.size(); ++index) {
      const Role& role = placing.roles[index];
      const Placement& wanted = placing.placements[index];
      Placement added = beyond(wanted, placementIn(atPath(unplaced, role.path)));
      // A patch replaces this list whole.
      if (!added.tolerations.empty()) added.tolerations = wanted.tolerations;
      Json& job = jobs.emplace_back(JsonObject{{"name", role.name}});
      addFlatPlacement(*ensurePath(job, kPodOfJob), flatPlacement(added));
    }
    return patch;
  }
};

}  // namespace

const Adapter& trainJob() {
  static const TrainJob kAdapter;
  return kAdapter;
}

}  // namespace muster::jobs
