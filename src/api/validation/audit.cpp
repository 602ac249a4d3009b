#include "api/audit.h"

#include "api/validation/checker.h"

namespace muster::api::validation {

void check(const AuditSettings& settings, const Place& place) {
  using std::chrono::seconds;
  checkEach(settings.accelerators, place.member("accelerators"),
            [](const std::string& pattern, const Place& item) {
              item.require(!pattern.empty(),
                           "must be a resource name or a pattern, such as nvidia.com/*");
            });
  place.member("grace").require(settings.grace >= seconds(0), "must not be negative");
  place.member("idleWindow")
      .require(settings.idleWindow >= kShortestIdleWindow, "must be at least 4s");
  place.member("interval")
      .require(settings.interval == seconds(0) || settings.interval >= seconds(1),
               "must be at least 1s, or 0s for no audits");
  place.member("maxReclaimsPerHour")
      .require(settings.maxReclaimsPerHour >= 0, "must not be negative");
}

}  // namespace muster::api::validation
