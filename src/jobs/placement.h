#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "api/config.h"
#include "api/flavors.h"
#include "api/workload.h"
#include "jobs/job.h"

// What starting a job puts into its templates, and what stopping takes out again.
namespace muster::jobs {

using FlavorLookup = std::function<std::shared_ptr<const api::ResourceFlavor>(const std::string&)>;

Placement placementOf(const api::PodTemplate& podTemplate);

// Adds the node labels and tolerations of a pod set's flavors. It fails where they disagree.
Result<> addFlavors(Placement& placement, const api::PodSetAssignment& assignment,
                    const FlavorLookup& flavors);

// Adds all that a pod set gets from the Workload's admission. It fails as admittedPlacements does.
Result<> addAdmission(Placement& placement, const std::string& podSet,
                      const api::Workload& workload, const FlavorLookup& flavors,
                      const api::Config& config);

// Adds or removes the gate that holds a pod until it is pinned to its domain.
void keepTopologyGate(Placement& placement, bool wanted);

// Whether its templates still carry what a start under this Workload put there.
bool isPlaced(const Job& job, std::string_view workloadName);
bool isPlaced(const Job& job, const api::Workload& workload);

// Whether it was started by hand, with more pods than a partial admission of it allows.
bool overrunsAdmission(const Job& job, const api::Workload& workload);

// The job as its owner wrote it. With no Workload to tell, only muster's own marks go.
std::vector<Placement> originalPlacements(const Job& job, const api::Workload* workload);

// The job as it runs under the Workload's admission. It fails if the job, a flavor and a check
// disagree on the value of a key. A flavor that `flavors` does not know adds nothing.
Result<std::vector<Placement>> admittedPlacements(const Job& job, const api::Workload& workload,
                                                  const FlavorLookup& flavors,
                                                  const api::Config& config);

}  // namespace muster::jobs
