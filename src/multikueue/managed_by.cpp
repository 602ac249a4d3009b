#include "multikueue/managed_by.h"

#include <algorithm>

#include "api/multikueue.h"
#include "base/field_path.h"
#include "jobs/registry.h"

namespace muster::multikueue {
namespace {

// What the kinds' own webhooks and defaults put there.
constexpr std::string_view kOwnControllers[] = {
    "",
    "kubernetes.io/job-controller",
    "jobset.sigs.k8s.io/jobset-controller",
    "kubeflow.org/mpi-operator",
    "kubeflow.org/training-operator",
    "trainer.kubeflow.org/trainjob-controller",
    "ray.io/kuberay-operator",
    "workload.codeflare.dev/appwrapper-controller",
};

}  // namespace

std::string_view managedByPath(const api::Resource& kind) {
  if (kind.group == "sparkoperator.k8s.io") return {};
  return kind.group == "kubeflow.org" ? "spec.runPolicy.managedBy" : "spec.managedBy";
}

bool isDelegated(const api::Resource& kind, const Json& job) {
  const std::string_view path = managedByPath(kind);
  return !path.empty() && asText(atPath(job, path)) == api::multikueue::kController;
}

void delegate(const api::Resource& kind, Json& job) {
  const std::string_view path = managedByPath(kind);
  const bool builtIn = std::ranges::count(jobs::allAdapters(), kind, &jobs::Adapter::resource) > 0;
  if (builtIn && !path.empty() &&
      std::ranges::count(kOwnControllers, asText(atPath(job, path))) > 0) {
    *ensurePath(job, path) = api::multikueue::kController;
  }
}

void undelegate(const api::Resource& kind, Json& job) {
  if (!isDelegated(kind, job)) return;
  const std::string_view path = managedByPath(kind);
  const std::size_t last = path.rfind('.');
  ensurePath(job, path.substr(0, last))->get_object().erase(path.substr(last + 1));
}

}  // namespace muster::multikueue
