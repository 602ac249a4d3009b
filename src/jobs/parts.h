#pragma once

#include "jobs/admission.h"

// What a job controls runs under that job's Workload and is not looked at again. So only the job's
// own controller may make or enlarge such a part.
namespace muster::jobs {

// The API server calls here if the writer may not update the status of the job that the object
// names, or named, as its controller.
inline constexpr const char* kPartsPath = "/admit/part";

// Reviews such a write. `old` is null on create.
Verdict reviewPart(const api::Resource& kind, const Json& object, const Json* old,
                   const ReviewContext& context);

}  // namespace muster::jobs
