#include <fmt/core.h>

#include <algorithm>

#include "api/machines.h"
#include "api/validation/checker.h"
#include "base/names.h"

namespace muster::api::validation {
namespace {

template <class Bounds>
void checkRange(const Bounds& range, const Place& place) {
  place.member("min").require(range.min >= 0, "must not be negative");
  place.require(range.min <= range.max,
                fmt::format("min ({}) must not be above max ({})", range.min, range.max));
}

void checkResourceLimits(const ResourceLimits& limits, const Place& place) {
  place.member("maxNodesTotal")
      .require(limits.maxNodesTotal.value_or(0) >= 0, "must not be negative");
  if (limits.cores) checkRange(*limits.cores, place.member("cores"));
  if (limits.memory) checkRange(*limits.memory, place.member("memory"));
  Distinct types;
  checkEach(limits.gpus, place.member("gpus"), [&](const GpuRange& gpus, const Place& item) {
    types.add(gpus.type, item.member("type"));
    checkRange(gpus, item);
  });
}

}  // namespace

void check(const ScalingPolicy& policy, const Place& place) {
  checkResourceLimits(policy.resourceLimits, place.member("resourceLimits"));
  place.member("maxNodeProvisionTime")
      .require(policy.maxNodeProvisionTime > Duration(0), "must be above 0");
  place.member("maxPodGracePeriod").require(policy.maxPodGracePeriod >= 0, "must not be negative");
}

void check(const AutoscalerSettings& settings, const Place& place) {
  check(settings.policy, place.member("policy"));
  for (const auto& [name, span] : {std::pair{"provisionTime", settings.provisionTime},
                                   {"bookingTime", settings.bookingTime},
                                   {"groupBackoff", settings.groupBackoff},
                                   {"drainTime", settings.drainTime}}) {
    place.member(name).require(span > Duration(0), "must be above 0");
  }
  const Key lease = otherAutoscalerLease(settings);
  place.member("otherAutoscalerLease")
      .require(isDnsSubdomain(lease.name) && (lease.ns.empty() || isDnsLabel(lease.ns)),
               "must be the NAME or NAMESPACE/NAME of a Lease");
  const Place placeholders = place.member("placeholders");
  placeholders.member("enabled").require(
      !settings.placeholders.enabled || settings.mode != AutoscalerMode::Disabled,
      "needs autoscaler.mode NodesOnly, Beside or Full");
  placeholders.member("image").require(!settings.placeholders.image.empty(), "must name an image");
  placeholders.member("priorityClassName")
      .require(isDnsSubdomain(settings.placeholders.priorityClassName),
               "must be the name of a PriorityClass");
  const ClusterApiSettings& where = settings.clusterApi;
  const Place clusterApi = place.member("clusterApi");
  clusterApi.member("context").require(where.context.empty() || !where.kubeconfig.empty(),
                                       "needs kubeconfig, the file that holds it");
  clusterApi.member("namespace")
      .require(where.ns.empty() || isDnsLabel(where.ns), "must be the name of a namespace");
  // Otherwise muster could buy machines that join some other cluster.
  clusterApi.member("clusterName")
      .require(where.kubeconfig.empty() || !where.clusterName.empty(),
               "is required with kubeconfig, to tell this cluster's machines from others");
}

}  // namespace muster::api::validation
