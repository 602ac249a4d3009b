#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "api/metrics_settings.h"

// The metrics APIs, and which of them the settings ask for.
namespace muster::api {

inline std::string nameOf(MetricsGroup group) {
  if (group == MetricsGroup::Resource) return "metrics.k8s.io";
  return group == MetricsGroup::Custom ? "custom.metrics.k8s.io" : "external.metrics.k8s.io";
}

// The preferred one first.
inline std::vector<std::string> versionsOf(MetricsGroup group) {
  if (group == MetricsGroup::Custom) return {"v1beta2", "v1beta1"};
  return {"v1beta1"};
}

inline std::vector<MetricsGroup> servedGroups(const MetricsApiSettings& settings) {
  if (!settings.enabled) return {};
  if (settings.groups.empty()) return {MetricsGroup::Custom, MetricsGroup::External};
  std::vector<MetricsGroup> groups = settings.groups;
  std::ranges::sort(groups);
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  return groups;
}

inline bool judgesGpuHealth(const GpuHealthSettings& health, const PrometheusSettings& prometheus) {
  return health.enabled && !(prometheus.url.empty() && health.nodeConditions.empty());
}

}  // namespace muster::api
