#pragma once

#include <cstdint>
#include <optional>

#include "api/config.h"
#include "api/resource.h"
#include "api/workload.h"
#include "jobs/job.h"

// The Workload that stands for a job, and whether a stored one still does.
namespace muster::jobs {

struct Priority {
  Boxed<api::PriorityClassRef> source;
  std::int32_t value = 0;
};

// The whole object, ready to create. `templates` come from the job's adapter.
Json newWorkload(const Job& job, JsonArray templates, const Priority& priority,
                 const api::Config& config);
// The same for a job with no adapter.
Json newWorkload(const api::Resource& kind, const Job& job, JsonArray templates,
                 const Priority& priority, const api::Config& config);
// The slice that gives a running elastic job these pod sets. `current` is the stored slice.
Json nextSlice(const Job& job, std::vector<api::PodSet> podSets, const Json& current,
               const Priority& priority, const api::Config& config);
std::string nextSliceName(const Job& job);
// A merge patch that brings a waiting Workload's pod sets, queue and time limit up to date.
Json workloadSpecPatch(const Job& job, JsonArray templates);
Json workloadSpecPatch(const Json& wantedSpec);
// A merge patch that makes the job the owner of its prebuilt Workload.
Json adoptionPatch(const Job& job, const api::Workload& workload);
Json priorityPatch(const Priority& priority);

// Whether the Workload asks for something else than the job now needs.
bool hasDrifted(const Job& job, const api::Workload& workload);

}  // namespace muster::jobs
