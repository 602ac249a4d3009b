#pragma once

#include <optional>

#include "api/workload.h"
#include "jobs/job.h"

// What adapters share in handling a PodTemplateSpec.
namespace muster::jobs {

// A copy, with storage of its own, as a Workload holds it: a repeated env name keeps its last
// value.
Json workloadTemplate(const Json& podTemplate);
// The merge patch that gives a template this placement; an empty object if it has it.
Json templatePatch(const api::PodTemplate& current, const Placement& wanted);
// What the template's topology annotations ask for.
std::optional<api::TopologyRequest> topologyRequestOf(const api::PodTemplate& podTemplate);

}  // namespace muster::jobs
