#include "controllers/workloads/status_intent.h"

#include <algorithm>

#include "api/codec.h"
#include "api/well_known.h"
#include "base/patch.h"
#include "lifecycle/last_eviction.h"
#include "lifecycle/skipped_flavors.h"

namespace muster::controllers {
namespace {

constexpr std::string_view kOwnConditions[] = {
    api::conditions::kQuotaReserved, api::conditions::kAdmitted,
    api::conditions::kEvicted,       api::conditions::kPreempted,
    api::conditions::kRequeued,      api::conditions::kDeactivationTarget,
    api::conditions::kFinished,      "WaitingForReplacementPods",
    lifecycle::kFlavorsSkipped,      lifecycle::kLastEviction};

Intent statusIntent(kube::Verb verb, lifecycle::Step& step, Json status) {
  const bool urgent = step.action == lifecycle::Step::Action::Decide;
  Intent intent{.verb = verb,
                .subresource = "status",
                .writeClass = urgent ? kube::WriteClass::Decision : kube::WriteClass::Reason,
                .events = std::move(step.events)};
  ensure(intent.body, "status") = std::move(status);
  return intent;
}

}  // namespace

Intent applyStatusIntent(lifecycle::Step step, const lifecycle::Facts& facts) {
  const bool hasJob = facts.job.has_value();
  api::WorkloadStatus& status = step.status;
  std::erase_if(status.conditions, [&](const api::Condition& condition) {
    if (condition.type == api::conditions::kPodsReady) return !hasJob;
    return std::ranges::count(kOwnConditions, condition.type) == 0;
  });
  const bool withdrawsNominations =
      status.nominatedClusterNames.empty() && !facts.workload.status.nominatedClusterNames.empty();
  if (facts.dispatch == nullptr || !facts.dispatch->nominated) status.nominatedClusterNames.clear();
  if (facts.dispatch == nullptr) status.clusterName.reset();
  status.preemptionGates.clear();
  if (!hasJob) status.reclaimablePods.clear();
  Json applied = api::toJson(status);
  // Leaving the list out would not take it from an outside dispatcher.
  if (withdrawsNominations) ensure(applied, "nominatedClusterNames").emplace_array();
  return statusIntent(kube::Verb::Apply, step, std::move(applied));
}

Intent patchStatusIntent(lifecycle::Step step, const api::WorkloadStatus& stored) {
  return statusIntent(kube::Verb::MergePatch, step,
                      mergePatchBetween(api::toJson(stored), api::toJson(step.status)));
}

std::optional<Intent> dropChecksIntent(const api::WorkloadStatus& stored,
                                       const api::WorkloadStatus& next) {
  api::WorkloadStatus kept{.admissionChecks = stored.admissionChecks};
  const auto dropped = std::erase_if(kept.admissionChecks, [&](const auto& check) {
    return std::ranges::count(next.admissionChecks, check.name, &api::AdmissionCheckState::name) ==
           0;
  });
  if (dropped == 0) return std::nullopt;
  Intent intent{.subresource = "status"};
  ensure(intent.body, "status", "admissionChecks") = at(api::toJson(kept), "admissionChecks");
  return intent;
}

}  // namespace muster::controllers
