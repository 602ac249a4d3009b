#include <algorithm>

#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/naming.h"
#include "jobs/reading.h"

namespace muster::jobs {
namespace {

class KubeflowJob final : public SuspendedKind {
 public:
  KubeflowJob(const char* kind, const char* version, const char* replicaSpecs,
              std::vector<std::string> roles)
      : SuspendedKind({.framework = "kubeflow.org/" + lowerCase(kind),
                       .resource = {"kubeflow.org", version, kind, lowerCase(kind) + "s", true},
                       .suspend = "spec.runPolicy.suspend",
                       .podLabel = "training.kubeflow.org/job-name"}),
        replicaSpecs_(std::string("spec.") + replicaSpecs),
        roles_(std::move(roles)) {}

 private:
  void addRoles(Roles& roles) const override { addReplicaRoles(roles, replicaSpecs_, roles_); }

  void readState(const Json& object, Job& job) const override {
    const Json& status = at(object, "status");
    job.priorityClassName =
        asText(at(object, "spec", "runPolicy", "schedulingPolicy", "priorityClass"));
    job.ending = endingOf(status, "Succeeded", "Failed");
    job.podsReady = holdingCondition(status, "Running") != nullptr;
    job.reportsPods = std::ranges::any_of(
        members(at(status, "replicaStatuses")),
        [](const auto& role) { return int32Or(at(role.value(), "active"), 0) > 0; });
  }

  std::string replicaSpecs_;
  std::vector<std::string> roles_;
};

}  // namespace

std::vector<const Adapter*> kubeflowJobs() {
  static const KubeflowJob kTable[] = {
      {"PyTorchJob", "v1", "pytorchReplicaSpecs", {"Master", "Worker"}},
      {"TFJob", "v1", "tfReplicaSpecs", {"Chief", "Master", "PS", "Worker", "Evaluator"}},
      {"XGBoostJob", "v1", "xgbReplicaSpecs", {"Master", "Worker"}},
      {"PaddleJob", "v1", "paddleReplicaSpecs", {"Master", "Worker"}},
      {"JAXJob", "v1", "jaxReplicaSpecs", {"Worker"}},
      {"MPIJob", "v2beta1", "mpiReplicaSpecs", {"Launcher", "Worker"}},
  };
  std::vector<const Adapter*> adapters;
  for (const KubeflowJob& row : kTable) adapters.push_back(&row);
  return adapters;
}

}  // namespace muster::jobs
