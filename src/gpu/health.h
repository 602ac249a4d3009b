#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/metrics_settings.h"
#include "gpu/series.h"
#include "promql/sample.h"

// Tells sick GPUs from their exporter's series: send healthQuery() to Prometheus, hand the answer
// to healthOf(), and judge each node.
namespace muster::gpu {

// The Node condition that muster publishes.
inline constexpr const char* kHealthyCondition = "GPUHealthy";
// On a Node, a time in RFC 3339. XID errors from before it no longer count.
inline constexpr const char* kXidsClearedAnnotation = "muster.dev/xids-cleared-at";

struct Fault {
  Device device;
  // XidError, UncorrectableEccError, RowRemapFailure or ReportedUnhealthy.
  std::string reason;
  // Such as "GPU 3 of node-1 reported XID 79".
  std::string message;
};

struct Health {
  // In order of device.
  std::vector<Fault> faults;
  // The Device::host of every exporter that reports.
  std::set<std::string> hosts;
};

// An XID error counts if it came within `xidWindow`. The answer is small while GPUs are healthy.
std::string healthQuery(Duration xidWindow);
Health healthOf(std::span<const promql::Sample> samples, const api::GpuHealthSettings& settings);
// The settings' expiry, or the shorter time since the node was cleared.
Duration xidWindowOf(const StringMap& nodeAnnotations, const api::GpuHealthSettings& settings,
                     Time now);

// The condition that a node should have, without its transition time. `faults` are the node's own,
// and `reporting` says whether its exporter reports. Absent if nothing is or was known of the node.
std::optional<api::Condition> judgeNode(const api::Conditions& conditions,
                                        std::span<const Fault> faults, bool reporting,
                                        const api::GpuHealthSettings& settings);

}  // namespace muster::gpu
