#include "controllers/provisioning/check_setup.h"

#include <fmt/core.h>

#include "api/well_known.h"

namespace muster::controllers {

bool asksForNodes(const api::AdmissionCheck& check) {
  return check.spec.controllerName == api::provisioning::kController;
}

Result<std::shared_ptr<const api::ProvisioningRequestConfig>> provisioningConfigOf(
    const api::AdmissionCheck& check, const Cluster& cluster) {
  const api::Resource& kind = api::kProvisioningRequestConfigs;
  const auto& reference = check.spec.parameters;
  if (!reference || reference->apiGroup != kind.group || reference->kind != kind.kind) {
    return Error{
        fmt::format("spec.parameters must name a {} of the API group {}", kind.kind, kind.group)};
  }
  auto config = cluster.provisioningConfigs.find({"", reference->name});
  if (!config) return Error{fmt::format("{} {} does not exist", kind.kind, reference->name)};
  if (config->problem.empty()) return config;
  return Error{fmt::format("{} {} is unusable: {}", kind.kind, reference->name, config->problem)};
}

std::optional<api::Condition> activityOf(const api::AdmissionCheck& check, const Context& context) {
  if (!asksForNodes(check)) return std::nullopt;
  const auto inactive = [](const char* reason, const Error& error) {
    return api::Condition{api::conditions::kActive, "False", reason, error.message};
  };
  const auto config = provisioningConfigOf(check, context.cluster);
  if (!config) return inactive("BadParametersRef", config.error());
  const auto options = provisioning::optionsOf(check, context.config.settings.autoscaler.mode);
  if (!options) return inactive("BadOption", options.error());
  const auto placed = provisioning::refuseOptionsOn(**config);
  if (!placed) return inactive("BadOption", placed.error());
  return {{api::conditions::kActive, "True", "Active", "The check can be used"}};
}

std::vector<lifecycle::Fallback> fallbacksOf(const api::Workload& workload,
                                             const Context& context) {
  std::vector<lifecycle::Fallback> fallbacks;
  const api::WorkloadStatus& status = workload.status;
  if (status.admissionChecks.empty() || !provisioning::wantsNodes(workload)) return fallbacks;
  const auto queue = context.cluster.clusterQueues.find({"", status.admission->clusterQueue});
  for (const api::AdmissionCheckState& state : status.admissionChecks) {
    const auto check = context.cluster.admissionChecks.find({"", state.name});
    if (!queue || !check || !asksForNodes(*check)) continue;
    const auto options = provisioning::optionsOf(*check, context.config.settings.autoscaler.mode);
    const auto config = provisioningConfigOf(*check, context.cluster);
    if (!options || !options->skipFailedFlavor || !config) continue;
    auto flavors = provisioning::flavorsToSkip({workload, state, (*config)->spec}, *queue);
    if (flavors.empty()) continue;
    fallbacks.push_back({state.name, std::move(flavors), *options->skipFailedFlavor});
  }
  return fallbacks;
}

}  // namespace muster::controllers
