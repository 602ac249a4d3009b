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

}  // namespace

constinit const Object<AuditSettings> kAudit{kAuditFields};

}  // namespace muster::api::schema
