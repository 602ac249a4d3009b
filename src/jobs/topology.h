#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/workload.h"

// What a job's templates ask of the topology, and which rank each of its pods has.
namespace muster::jobs {

inline constexpr const char* kCompletionIndex = "batch.kubernetes.io/job-completion-index";
// An annotation of a pod: the index of the pod that has rank 0.
inline constexpr const char* kIndexOffset = "kueue.x-k8s.io/pod-index-offset";

// The labels by which a job's controller numbers its pods.
struct Ranking {
  std::string podLabel;
  // For a pod set that consists of several equal jobs.
  std::string subGroupLabel;
  std::int32_t subGroups = 0;
};

// Nothing if the template has no topology annotation.
std::optional<api::TopologyRequest> topologyRequestOf(const api::PodTemplate& podTemplate,
                                                      const Ranking& ranking = {});
// For the pods of a group, which name their own label.
Ranking rankingOfPod(const StringMap& annotations);

// What is wrong with their annotations. `whole` says that they are all the Workload's pod sets.
std::vector<std::string> topologyRefusals(const std::vector<api::PodSet>& podSets, bool whole);

// `numbers` holds the pod's labels, and its annotation kIndexOffset if it has one.
std::optional<std::int64_t> rankOf(const StringMap& numbers, const api::PodSet& podSet);

}  // namespace muster::jobs
