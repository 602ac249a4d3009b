#include "controllers/provisioning/check_options.h"

#include <fmt/core.h>

namespace muster::controllers::provisioning {
namespace {

Result<> readOptionSpan(const StringMap& annotations, const char* name,
                        std::optional<Duration>& value) {
  const auto found = annotations.find(name);
  if (found == annotations.end()) return {};
  const auto span = parseDuration(found->second);
  if (!span || *span < std::chrono::seconds(1) || *span > std::chrono::hours(720)) {
    return Error{fmt::format("the annotation {} must be a duration from 1s to 720h, not \"{}\"",
                             name, found->second)};
  }
  value = *span;
  return {};
}

}  // namespace

Result<CheckOptions> optionsOf(const api::AdmissionCheck& check, api::AutoscalerMode mode) {
  const StringMap& annotations = check.metadata.annotations;
  const std::string_view waits = lookup(annotations, kWaitForNodesOption);
  CheckOptions options{.waitForNodes = waits == "true"};
  if (annotations.contains(kWaitForNodesOption) && !options.waitForNodes && waits != "false") {
    return Error{fmt::format(R"(the annotation {} must be "true" or "false", not "{}")",
                             kWaitForNodesOption, waits)};
  }
  if (options.waitForNodes && mode == api::AutoscalerMode::Disabled) {
    return Error{fmt::format("the annotation {} needs muster's setting autoscaler.mode: NodesOnly",
                             kWaitForNodesOption)};
  }
  Result<> read = readOptionSpan(annotations, kTimeoutOption, options.timeout);
  if (read) read = readOptionSpan(annotations, kSkipFlavorOption, options.skipFailedFlavor);
  if (!read) return read.error();
  return options;
}

Result<> refuseOptionsOn(const api::ProvisioningRequestConfig& config) {
  for (const char* name : {kWaitForNodesOption, kTimeoutOption, kSkipFlavorOption}) {
    if (!config.metadata.annotations.contains(name)) continue;
    return Error{
        fmt::format("move the annotation {} from ProvisioningRequestConfig {} to the "
                    "AdmissionCheck",
                    name, config.metadata.key.name)};
  }
  return {};
}

}  // namespace muster::controllers::provisioning
