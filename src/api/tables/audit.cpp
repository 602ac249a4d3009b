#include "api/audit.h"

#include "api/tables/tables.h"

namespace muster::api::schema {
namespace {

constexpr Field kAuditFields[] = {
    field<&AuditSettings::accelerators>("accelerators"),
    field<&AuditSettings::grace>("grace"),
    field<&AuditSettings::idleWindow>("idleWindow"),
    field<&AuditSettings::interval>("interval"),
    field<&AuditSettings::maxReclaimsPerHour>("maxReclaimsPerHour"),
};

constexpr Field kUsageSettingsFields[] = {
    field<&UsageSettings::interval>("interval"),
    field<&UsageSettings::retentionDays>("retentionDays"),
    field<&UsageSettings::labels>("labels"),
};

}  // namespace

constinit const Object<AuditSettings> kAudit{kAuditFields};
constinit const Object<UsageSettings> kUsageSettings{kUsageSettingsFields};

}  // namespace muster::api::schema
