#pragma once

#include <string_view>

#include "api/config.h"
#include "api/resource.h"
#include "base/json.h"

// The webhook's rules for the annotation that names a job's submitter. Whatever a writer puts there
// is replaced rather than refused, so that a saved manifest can be applied again. `old` is null on
// create.
namespace muster::jobs {

// For a job or pod as it will be stored.
void recordSubmitter(const api::Resource& kind, Json& object, const Json* old,
                     std::string_view user, const api::Config& config);
// For a Workload that someone other than muster writes.
void keepSubmitter(Json& object, const Json* old);

}  // namespace muster::jobs
