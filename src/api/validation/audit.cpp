#include "api/audit.h"

#include "api/validation/checker.h"
#include "base/names.h"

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

void check(const UsageSettings& settings, const Place& place) {
  using std::chrono::seconds;
  place.member("interval")
      .require(settings.interval == seconds(0) ||
                   (settings.interval >= seconds(1) && settings.interval <= seconds(3600)),
               "must be from 1s to 1h, or 0s for no records");
  place.member("retentionDays")
      .require(settings.retentionDays >= 31 && settings.retentionDays <= 1100,
               "must be from 31, which a monthly budget needs, to 1100");
  place.member("labels").require(settings.labels.size() <= 4, "may name at most 4 labels");
  checkEach(settings.labels, place.member("labels"), [](const std::string& key, const Place& item) {
    item.require(isQualifiedName(key), "must be the key of a label, such as example.com/project");
  });
}

}  // namespace muster::api::validation
