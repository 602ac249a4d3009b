#include "api/codec.h"

#include <tuple>

#include "api/tables/tables.h"
#include "api/well_known.h"

namespace muster::api {
namespace {

constexpr auto kKindTables =
    std::tie(schema::kAdmissionCheck, schema::kClusterQueue, schema::kCohort, schema::kLocalQueue,
             schema::kMultiKueueCluster, schema::kMultiKueueConfig,
             schema::kProvisioningRequestConfig, schema::kResourceFlavor, schema::kTopology,
             schema::kWorkload, schema::kWorkloadPriorityClass, schema::kLimitRange,
             schema::kPriorityClass, schema::kRuntimeClass, schema::kProvisioningRequest);

// Keeps the promise that a shape is never null.
void fillMissingTemplates(Workload& workload, schema::Reading& reading) {
  std::size_t index = 0;
  for (PodSet& podSet : workload.spec.podSets) {
    const schema::Path podSets{.name = "spec.podSets"};
    if (!podSet.podTemplate.shape) {
      schema::kPodTemplate.read(Json(), &podSet.podTemplate, podSets.item(index).member("template"),
                                reading);
    }
    ++index;
  }
}

}  // namespace

template <class T>
T read(const Json& object) {
  T typed;
  typed.metadata = readMetadata(object);
  schema::Reading reading;
  std::get<const schema::Object<T>&>(kKindTables).read(object, &typed, {}, reading);
  if constexpr (std::is_same_v<T, Workload>) fillMissingTemplates(typed, reading);
  if (!reading.errors.empty()) typed.problem = reading.errors.front().text();
  return typed;
}

template AdmissionCheck read(const Json&);
template ClusterQueue read(const Json&);
template Cohort read(const Json&);
template LocalQueue read(const Json&);
template MultiKueueCluster read(const Json&);
template MultiKueueConfig read(const Json&);
template ProvisioningRequestConfig read(const Json&);
template ResourceFlavor read(const Json&);
template Topology read(const Json&);
template Workload read(const Json&);
template WorkloadPriorityClass read(const Json&);
template LimitRange read(const Json&);
template PriorityClass read(const Json&);
template RuntimeClass read(const Json&);
template ProvisioningRequest read(const Json&);

template <>
Namespace read(const Json& object) {
  return {.metadata = readMetadata(object)};
}

template <>
Pod read(const Json& object) {
  const std::string_view phase = asText(at(object, "status", "phase"));
  Pod pod{.metadata = readMetadata(object), .terminal = phase == "Succeeded" || phase == "Failed"};
  pod.workload = lookup(pod.metadata.annotations, annotations::kWorkload);
  // Swapping gives the memory back, which clearing would not.
  StringMap().swap(pod.metadata.labels);
  StringMap().swap(pod.metadata.annotations);
  return pod;
}

Json toJson(const WorkloadStatus& status) {
  return schema::kWorkloadStatus.write(&status);
}
Json toJson(const ClusterQueueStatus& status) {
  return schema::kClusterQueueStatus.write(&status);
}
Json toJson(const CohortStatus& status) {
  return schema::kCohortStatus.write(&status);
}
Json toJson(const LocalQueueStatus& status) {
  return schema::kLocalQueueStatus.write(&status);
}
Json toJson(const AdmissionCheckStatus& status) {
  return schema::kAdmissionCheckStatus.write(&status);
}
Json toJson(const MultiKueueClusterStatus& status) {
  return schema::kMultiKueueClusterStatus.write(&status);
}
Json toJson(const Admission& admission) {
  return schema::kAdmission.write(&admission);
}
Json toJson(const WorkloadSpec& spec) {
  return schema::kWorkloadSpec.write(&spec);
}
Json toJson(const LabelSelector& selector) {
  return schema::kLabelSelector.write(&selector);
}

}  // namespace muster::api
