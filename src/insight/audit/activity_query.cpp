#include "insight/audit/activity_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "gpu/attribution.h"

namespace muster::insight {
namespace {

struct Signal {
  const char* selector;
  // To percent.
  int scale = 1;
};

// Any one of these, beside the power, shows that a GPU is being watched.
constexpr Signal kMainSignals[] = {{"DCGM_FI_DEV_GPU_UTIL"},
                                   {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 100},
                                   {R"({__name__=~"(.+_)?gpu_gfx_activity"})"},
                                   {R"({__name__=~"(.+_)?gpu_gfx_busy_instantaneous"})"}};
constexpr Signal kOtherSignals[] = {{"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 100},
                                    {"DCGM_FI_PROF_DRAM_ACTIVE", 100},
                                    {"DCGM_FI_DEV_MEM_COPY_UTIL"},
                                    {"DCGM_FI_DEV_ENC_UTIL"},
                                    {"DCGM_FI_DEV_DEC_UTIL"},
                                    {R"({__name__=~"(.+_)?gpu_umc_activity"})"}};

constexpr const char* kActiveTag = "active";
constexpr const char* kWatchedTag = "watched";
constexpr const char* kEarlierTag = "earlier";

// Keeps the series that have a sample in each part of the window, and a recent one.
std::string watchedQuery(const char* selector, Duration window) {
  using namespace std::chrono_literals;
  const Duration part =
      std::clamp<Duration>(std::chrono::floor<std::chrono::seconds>(window / 4), 1s, 5min);
  return fmt::format(
      "count_over_time(count_over_time({0}[{1}])[{2}:{1}]) >= {3} and count_over_time({0}[{4}])",
      selector, promql::durationText(part), promql::durationText(window), window / part,
      promql::durationText(std::min<Duration>(part, 3min)));
}

// What the answer says beside utilisation and power.
struct Remarks {
  std::map<gpu::Device, double> activity;
  std::set<std::pair<gpu::Device, Key>> watched;
  std::set<std::string> hostsActiveEarlier;
};

Remarks remarksIn(std::span<const promql::Sample> answer) {
  Remarks remarks;
  for (const promql::Sample& sample : answer) {
    const std::string_view tag = lookup(sample.labels, gpu::kTagLabel);
    if (tag.starts_with(kActiveTag)) {
      double& peak = remarks.activity[gpu::deviceOf(sample.labels)];
      peak = std::max(peak, sample.value);
    } else if (tag == kWatchedTag) {
      remarks.watched.emplace(gpu::deviceOf(sample.labels), gpu::podOf(sample.labels));
    } else if (tag == kEarlierTag) {
      remarks.hostsActiveEarlier.insert(gpu::deviceOf(sample.labels).host);
    }
  }
  return remarks;
}

}  // namespace

std::string activityQuery(Duration window) {
  const std::string range = promql::durationText(window);
  std::vector<std::string> terms = {
      gpu::queryFor({.metric = gpu::kUtilization, .peakOver = window}),
      gpu::queryFor({.metric = gpu::kPowerWatts, .peakOver = window})};
  const auto addPeak = [&](const Signal& signal) {
    terms.push_back(gpu::tagged(
        fmt::format("{} * max_over_time({}[{}]) > 0", signal.scale, signal.selector, range),
        fmt::format("{}{}", kActiveTag, terms.size())));
  };
  for (const Signal& signal : kOtherSignals) addPeak(signal);
  for (const Signal& signal : kMainSignals) {
    addPeak(signal);
    terms.push_back(gpu::tagged(watchedQuery(signal.selector, window), kWatchedTag));
    terms.push_back(gpu::tagged(fmt::format("{0} * max_over_time({1}[{2}] offset {2}) >= 1",
                                            signal.scale, signal.selector, range),
                                kEarlierTag));
  }
  return fmt::to_string(fmt::join(terms, " or "));
}

Activity activityOf(std::span<const promql::Sample> answer, std::span<const std::string> warnings,
                    Duration window) {
  Remarks remarks = remarksIn(answer);
  std::map<std::string, double> watts;
  for (const gpu::Reading& reading : gpu::readingsOf(gpu::kPowerWatts, answer)) {
    double& peak = watts[reading.device.card];
    peak = std::max(peak, reading.value);
  }
  Activity activity{.window = window};
  bool anyActive = false;
  for (const gpu::Reading& reading : gpu::readingsOf(gpu::kUtilization, answer)) {
    GpuPeaks peaks{.name = reading.device.text(),
                   .activity = std::max(reading.value, remarks.activity[reading.device]),
                   .slice = !reading.device.slice.empty(),
                   .shared = reading.shared,
                   .watched = remarks.watched.contains({reading.device, reading.pod})};
    if (const auto found = watts.find(reading.device.card); found != watts.end()) {
      peaks.watts = found->second;
    }
    anyActive = anyActive || peaks.activity >= 1;
    if (!reading.pod.name.empty()) activity.byPod[reading.pod].push_back(std::move(peaks));
  }
  if (!warnings.empty()) activity.doubt = "Prometheus warns: " + warnings.front();
  if (anyActive) return activity;
  if (remarks.hostsActiveEarlier.size() > 1) {
    activity.doubt = "every GPU of the cluster has dropped to 0, as when the exporter fails";
  } else if (watts.empty()) {
    activity.doubt = "every GPU of the cluster reads 0, and no power reading confirms that";
  }
  return activity;
}

}  // namespace muster::insight
