#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/series.h"
#include "promql/sample.h"
#include "promql/text.h"

// Credits GPU series to pods and devices, in three steps: send queryFor() to Prometheus, hand the
// answer to readingsOf(), and combine() the readings of whatever is asked about.
namespace muster::gpu {

// The metrics that mean the same for every vendor. The first two run from 0 to 100.
inline constexpr const char* kUtilization = "gpu_utilization";
// The share of the device's memory that is allocated.
inline constexpr const char* kMemoryUtilization = "gpu_memory_utilization";
inline constexpr const char* kPowerWatts = "gpu_power_watts";

// The selectors that find every series of the exporters.
std::vector<std::string> exporterSelectors();
// Whether the name is one of the three above, or could be that of an exporter's series.
bool isGpuMetric(std::string_view name);

struct Question {
  // It must satisfy isGpuMetric().
  std::string metric;
  // Empty asks about every device, free ones included.
  std::string ns;
  // Empty means all of the namespace. The answer can hold other pods too.
  std::vector<std::string> pods;
  promql::Matchers matchers;
  // If positive, a value is the highest of that time, and pods that have ended are included.
  Duration peakOver{0};
};

// Short, however many pods it is about.
std::string queryFor(const Question& question);

// One device's value, for one of its pods or for none.
struct Reading {
  Device device;
  // Empty for a free device, and for the total of one that is divided.
  Key pod;
  double value = 0;
  // The device is time-sliced, so other pods may have caused the value.
  bool shared = false;
  // The exporter has divided a shared device's value by process, and this is the pod's part.
  bool part = false;
};

// In order of device, then pod. A series that two jobs or two Prometheus replicas have scraped
// counts once. A device without a trustworthy series has no reading.
std::vector<Reading> readingsOf(std::string_view metric, std::span<const promql::Sample> samples);

// A question about a namespace misses the totals of shared devices, which belong to no pod. This
// asks for them, to be added to the samples. It is empty if nothing is shared.
std::string queryForTotals(const Question& question, std::span<const promql::Sample> samples);

// The mean over the devices for a utilisation or a clock, the highest for a temperature, and
// otherwise the sum. Each device counts once, and what a MIG instance reports of its whole card,
// such as power, counts once per card. Absent without readings.
std::optional<double> combine(std::string_view metric, std::span<const Reading> readings);

// Marks each series of a query, so that `or` keeps those that differ only in their name.
std::string tagged(std::string_view query, std::string_view tag);
inline constexpr const char* kTagLabel = "muster_source";

}  // namespace muster::gpu
