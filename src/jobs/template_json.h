#pragma once

#include <functional>
#include <optional>

#include "api/workload.h"
#include "jobs/job.h"

// What adapters share in handling a PodTemplateSpec.
namespace muster::jobs {

// Init containers too.
void editContainers(Json& podTemplate, const std::function<void(Json& container)>& edit);
// A copy, with storage of its own, as a Workload holds it: a repeated env name keeps its last
// value.
Json workloadTemplate(const Json& podTemplate);
// The merge patch that gives a template this placement; an empty object if it has it.
Json templatePatch(const api::PodTemplate& current, const Placement& wanted);
// Removes from a template the maps and lists of a placement that are empty.
void dropEmptyPlacement(Json& podTemplate);
// A placement as the members labels, annotations, nodeSelector, tolerations and schedulingGates,
// without the empty ones.
JsonObject flatPlacement(const Placement& placement);
// What `wanted` has and `base` lacks.
Placement beyond(Placement wanted, const Placement& base);
// Adds such members to a template: maps merge, and lists grow.
void addFlatPlacement(Json& podTemplate, const Json& flat);

}  // namespace muster::jobs
