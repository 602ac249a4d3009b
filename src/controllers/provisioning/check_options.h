#pragma once

#include <optional>

#include "api/checks.h"
#include "api/scaling.h"

// Kueue's schema has no room for these, so they are annotations of the AdmissionCheck.
namespace muster::controllers::provisioning {

inline constexpr const char* kWaitForNodesOption = "muster.dev/wait-for-nodes";
inline constexpr const char* kTimeoutOption = "muster.dev/provisioning-timeout";
inline constexpr const char* kSkipFlavorOption = "muster.dev/skip-failed-flavor";

struct CheckOptions {
  // After Provisioned=True, until the gang has room on nodes that have started.
  bool waitForNodes = false;
  // From the making of a request until the check is Ready.
  std::optional<Duration> timeout;
  std::optional<Duration> skipFailedFlavor;
};

// An error names the annotation and says what it needs.
Result<CheckOptions> optionsOf(const api::AdmissionCheck& check, api::AutoscalerMode mode);
// An error for a config that bears an option, where it would do nothing.
Result<> refuseOptionsOn(const api::ProvisioningRequestConfig& config);

}  // namespace muster::controllers::provisioning
