#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/checks.h"
#include "api/config.h"
#include "api/field_error.h"
#include "api/flavors.h"
#include "api/queues.h"
#include "api/workload.h"

// The rules behind `validate`. The engine applies them again to objects that are already stored.
namespace muster::api::validation {

// A field of the object under test, and the list that takes its faults.
class Place {
 public:
  explicit Place(FieldErrors& errors, std::string path = {})
      : errors_(&errors), path_(std::move(path)) {}

  Place member(std::string_view name) const;
  Place item(std::size_t index) const;
  Place key(std::string_view name) const;
  void refuse(std::string reason) const { errors_->push_back({path_, std::move(reason)}); }
  void require(bool holds, std::string_view reason) const {
    if (!holds) refuse(std::string(reason));
  }

 private:
  FieldErrors* errors_;
  std::string path_;
};

// Calls `check(item, its place)` for each item.
template <class T, class Check>
void checkEach(const std::vector<T>& list, const Place& place, Check check) {
  for (std::size_t i = 0; i < list.size(); ++i) check(list[i], place.item(i));
}

// Refuses the second and later uses of a name.
class Distinct {
 public:
  void add(std::string_view name, const Place& place) {
    place.require(seen_.insert(name).second, std::string(name) + " is listed twice");
  }
  bool has(std::string_view name) const { return seen_.contains(name); }
  std::size_t size() const { return seen_.size(); }

 private:
  std::set<std::string_view> seen_;
};

inline constexpr const char* kImmutable =
    "cannot be changed; delete the object and create it again";

void checkQualifiedName(std::string_view name, const Place& place);
void checkLabels(const StringMap& labels, const Place& place);
void checkAnnotations(const StringMap& annotations, const Place& place);
void checkSelector(const LabelSelector& selector, const Place& place);
void checkTaint(const Taint& taint, const Place& place);
void checkToleration(const Toleration& toleration, const Place& place);

// `check` looks at one object, and `checkChange` at what an update may not do. A kind may lack
// either.
void check(const Config& config, const Place& root);
void check(const PrometheusSettings& settings, const Place& place);
void check(const MetricsApiSettings& settings, const Place& place);
void check(const GpuHealthSettings& settings, const Place& place);
void check(const std::vector<JobKindSetting>& kinds, const Place& place);
void check(const std::vector<DeviceClassMapping>& mappings, const Place& place);
void check(const AuditSettings& settings, const Place& place);
void check(const UsageSettings& settings, const Place& place);
void check(const ScalingPolicy& policy, const Place& place);
void check(const AutoscalerSettings& settings, const Place& place);
void check(const ClusterQueue& queue, const Place& root);
void checkChange(const ClusterQueue& queue, const ClusterQueue& old, const Place& root);
void check(const Cohort& cohort, const Place& root);
void check(const LocalQueue& queue, const Place& root);
void checkChange(const LocalQueue& queue, const LocalQueue& old, const Place& root);
void check(const ResourceFlavor& flavor, const Place& root);
void checkChange(const ResourceFlavor& flavor, const ResourceFlavor& old, const Place& root);
void check(const Topology& topology, const Place& root);
void checkChange(const Topology& topology, const Topology& old, const Place& root);
void checkChange(const AdmissionCheck& admissionCheck, const AdmissionCheck& old,
                 const Place& root);
void check(const MultiKueueCluster& cluster, const Place& root);
void check(const MultiKueueConfig& config, const Place& root);
void check(const TopologyAssignment& assignment, const Place& place);
void check(const Workload& workload, const Place& root);
void checkChange(const Workload& workload, const Workload& old, const Place& root);
// A Workload keeps little of its templates, so this compares whole objects.
void checkPodSetsKept(const Json& workload, const Json& old, const Place& root);

}  // namespace muster::api::validation
