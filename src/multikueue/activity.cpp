#include "multikueue/activity.h"

#include <fmt/format.h>

#include "api/multikueue.h"
#include "api/resource.h"
#include "api/well_known.h"

namespace muster::multikueue {

bool dispatches(const api::AdmissionCheck& check) {
  return check.spec.controllerName == api::multikueue::kController;
}

Result<std::shared_ptr<const api::MultiKueueConfig>> configOf(const api::AdmissionCheck& check,
                                                              const Catalog& catalog) {
  const api::Resource& kind = api::kMultiKueueConfigs;
  const auto& reference = check.spec.parameters;
  if (!reference || reference->apiGroup != kind.group || reference->kind != kind.kind) {
    return Error{
        fmt::format("spec.parameters must name a {} of the API group {}", kind.kind, kind.group)};
  }
  auto config = catalog.config(reference->name);
  if (!config) return Error{fmt::format("{} {} does not exist", kind.kind, reference->name)};
  if (config->problem.empty()) return config;
  return Error{fmt::format("{} {} is unusable: {}", kind.kind, reference->name, config->problem)};
}

api::Condition activityOf(const api::AdmissionCheck& check, const Catalog& catalog) {
  const char* type = api::conditions::kActive;
  const auto config = configOf(check, catalog);
  if (!config) return {type, "False", "BadConfig", config.error().message};
  const std::vector<std::string>& names = (*config)->spec.clusters;
  std::vector<std::string> faults;
  for (const std::string& name : names) {
    const auto cluster = catalog.cluster(name);
    if (!cluster) {
      faults.push_back("MultiKueueCluster " + name + " does not exist");
    } else if (!api::isConditionTrue(cluster->status.conditions, type)) {
      faults.push_back("MultiKueueCluster " + name + " is not connected");
    }
  }
  const std::string message = fmt::to_string(fmt::join(faults, "; "));
  if (faults.size() == names.size()) return {type, "False", "NoUsableClusters", message};
  if (!faults.empty()) return {type, "True", "SomeActiveClusters", message};
  return {type, "True", "Active", "Every worker is connected"};
}

}  // namespace muster::multikueue
