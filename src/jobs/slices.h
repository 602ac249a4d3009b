#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "jobs/job.h"

// The Workloads of an elastic job. One slice holds its quota, and a larger one replaces it.
namespace muster::jobs {

inline constexpr const char* kElasticFeature = "ElasticJobsViaWorkloadSlices";
// Annotations of a slice. The first is also on the pods.
inline constexpr const char* kSliceName = "kueue.x-k8s.io/workload-slice-name";
inline constexpr const char* kReplacementFor = "kueue.x-k8s.io/workload-slice-replacement-for";
inline constexpr const char* kSliceReplaced = "WorkloadSliceReplaced";

bool asksToBeElastic(const api::ObjectMeta& job);
bool isSlice(const api::Workload& workload);
// The name that a start puts on the pods: for a slice, that of the first one.
const std::string& originOf(const api::Workload& workload);
bool replaces(const api::Workload& next, const api::Workload& current);
bool isReplaced(const api::Workload& workload);

// Drops the slices that have been replaced, and those that still wait to replace another.
void keepCurrentSlices(std::vector<std::shared_ptr<const api::Workload>>& owned);
// The job's pod sets, each no smaller than the slice's. Empty unless one is larger.
std::vector<api::PodSet> grownPodSets(const Job& job, const api::Workload& current);
// Whether `next` is the slice that the running job needs in place of `current`.
bool isNextSlice(const Job& job, const api::Workload& next, const api::Workload& current);

}  // namespace muster::jobs
