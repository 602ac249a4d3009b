#include "gpu/attribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace muster::gpu {
namespace {

constexpr std::string_view kNvidiaPrefix = "DCGM_";
constexpr const char* kNvidiaUtilization = "DCGM_FI_DEV_GPU_UTIL";
constexpr const char* kNvidiaEngine = "DCGM_FI_PROF_GR_ENGINE_ACTIVE";
constexpr const char* kNvidiaUsed = "DCGM_FI_DEV_FB_USED";
constexpr const char* kNvidiaFree = "DCGM_FI_DEV_FB_FREE";
constexpr const char* kNvidiaPower = "DCGM_FI_DEV_POWER_USAGE";
// AMD's exporter can put any prefix before these.
constexpr const char* kAmdActivity = "gpu_gfx_activity";
constexpr const char* kAmdBusy = "gpu_gfx_busy_instantaneous";
constexpr const char* kAmdUsed = "gpu_used_vram";
constexpr const char* kAmdTotal = "gpu_total_vram";
constexpr const char* kAmdPower = "gpu_power_usage";

// The series that a metric is made from.
std::vector<std::string_view> sourcesOf(std::string_view metric) {
  if (metric == kUtilization) return {kNvidiaUtilization, kNvidiaEngine, kAmdActivity, kAmdBusy};
  if (metric == kMemoryUtilization) return {kNvidiaUsed, kNvidiaFree, kAmdUsed, kAmdTotal};
  if (metric == kPowerWatts) return {kNvidiaPower, kAmdPower};
  if (metric == kNvidiaUtilization) return {kNvidiaUtilization, kNvidiaEngine};
  if (metric.ends_with(kAmdActivity)) return {metric, kAmdBusy};
  return {metric};
}

promql::Matcher nameMatcher(std::string_view metric, std::span<const std::string_view> sources) {
  if (sources.size() == 1 && (sources[0] == metric || sources[0].starts_with(kNvidiaPrefix))) {
    return {promql::kNameLabel, "=", std::string(sources[0])};
  }
  std::vector<std::string> patterns;
  for (const std::string_view source : sources) {
    const bool exact = source == metric || source.starts_with(kNvidiaPrefix);
    patterns.push_back(fmt::format("{}{}", exact ? "" : "(.+_)?", source));
  }
  return {promql::kNameLabel, "=~", fmt::to_string(fmt::join(patterns, "|"))};
}

// A controller's pods share a prefix, which keeps the query short and the same as pods come and go.
promql::Matcher podMatcher(const char* label, const std::vector<std::string>& pods) {
  if (pods.size() == 1) return {label, "=", pods.front()};
  std::string_view prefix = pods.empty() ? std::string_view() : pods.front();
  for (const std::string& pod : pods) {
    prefix = prefix.substr(0, std::ranges::mismatch(prefix, pod).in1 - prefix.begin());
  }
  if (prefix.empty()) return {label, "!=", ""};
  return {label, "=~", promql::escapeRegex(prefix) + ".*"};
}

// One set of matchers for each way in which a series can name its pod.
std::vector<promql::Matchers> scopesOf(const Question& question) {
  if (question.ns.empty()) return {question.matchers};
  std::vector<promql::Matchers> scopes;
  const auto add = [&](const char* ns, const char* pod) {
    scopes.push_back(question.matchers);
    scopes.back().push_back({ns, "=", question.ns});
    scopes.back().push_back(podMatcher(pod, question.pods));
  };
  for (const PodLabels& names : kPodLabels) add(names.ns, names.pod);
  add(kPodLabels.back().ns, kPodLabels.front().pod);
  return scopes;
}

std::string queryOver(const Question& question, const std::vector<promql::Matchers>& scopes) {
  const std::vector<std::string_view> sources = sourcesOf(question.metric);
  std::vector<std::string> terms;
  for (const promql::Matchers& scope : scopes) {
    const auto selector = [&](std::span<const std::string_view> names) {
      promql::Matchers matchers = scope;
      matchers.insert(matchers.begin(), nameMatcher(question.metric, names));
      return "{" + promql::join(matchers) + "}";
    };
    if (question.peakOver <= Duration(0)) {
      terms.push_back(selector(sources));
      continue;
    }
    for (const std::string_view& source : sources) {
      // Memory is fullest when the least is free.
      const bool lowest = source == kNvidiaFree && question.metric == kMemoryUtilization;
      terms.push_back(
          tagged(fmt::format("{}_over_time({}[{}])", lowest ? "min" : "max", selector({&source, 1}),
                             promql::durationText(question.peakOver)),
                 source));
    }
  }
  return fmt::to_string(fmt::join(terms, " or "));
}

// All that one device reports for one pod, or for none.
struct Reported {
  bool shared = false;
  // By source, then by the time slice or compute die that the series is about.
  std::map<std::string_view, std::map<std::string_view, double>> lanes;
};

class DeviceReports {
 public:
  DeviceReports(const Device& device, const std::map<Key, Reported>& byPod)
      : device_(device), byPod_(byPod) {}

  std::optional<Reading> readingFor(std::string_view metric, const Key& pod) const {
    Reading reading{.device = device_, .pod = pod, .shared = byPod_.at(pod).shared};
    const std::vector<std::string_view> sources = sourcesOf(metric);
    for (const std::string_view source : trusted(metric, sources)) {
      auto value = valueOf(pod, source);
      if (value && source == kNvidiaEngine && metric != source) *value *= 100;
      if (value && metric == kMemoryUtilization) value = shareOfMemory(pod, *value);
      if (!value) continue;
      reading.value = *value;
      reading.part = isPart(pod, source);
      return reading;
    }
    return std::nullopt;
  }

 private:
  // The best first. MIG instances report a false 0 for utilisation, as AMD's later partitions do.
  std::vector<std::string_view> trusted(std::string_view metric,
                                        std::vector<std::string_view> sources) const {
    if (sources.size() == 1) return sources;
    std::erase_if(sources, [&](std::string_view source) {
      if (source == kNvidiaUtilization) return !device_.slice.empty();
      if (source.ends_with(kAmdActivity)) return !device_.slice.empty() && device_.slice != "0";
      return metric == kMemoryUtilization && source != kNvidiaUsed && source != kAmdUsed;
    });
    return sources;
  }

  // An exporter that divides a value keeps the device's own series. One that copies it does not.
  bool isPart(const Key& pod, std::string_view source) const {
    const auto own = byPod_.find(Key());
    return !pod.name.empty() && byPod_.at(pod).shared && own != byPod_.end() &&
           own->second.lanes.contains(source);
  }

  std::optional<double> valueOf(const Key& pod, std::string_view source) const {
    const auto& lanes = byPod_.at(pod).lanes;
    const auto found = lanes.find(source);
    if (found == lanes.end()) return std::nullopt;
    double sum = 0;
    for (const auto& lane : found->second) sum += lane.second;
    return isPart(pod, source) ? sum : sum / static_cast<double>(found->second.size());
  }

  std::optional<double> shareOfMemory(const Key& pod, double used) const {
    auto total = valueOf(pod, kAmdTotal);
    for (const auto& entry : byPod_) {
      const auto free = valueOf(entry.first, kNvidiaFree);
      if (total || !free) continue;
      total = *free + (isPart(pod, kNvidiaUsed) ? *valueOf({}, kNvidiaUsed) : used);
    }
    if (!total || *total <= 0) return std::nullopt;
    return 100 * used / *total;
  }

  const Device& device_;
  const std::map<Key, Reported>& byPod_;
};

bool mentions(std::string_view metric, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return metric.find(word) != std::string_view::npos; });
}

// The value of one device, from its readings.
struct DeviceTotal {
  std::optional<double> whole;
  double parts = 0;
};

}  // namespace

std::vector<std::string> exporterSelectors() {
  return {R"({__name__=~"DCGM_.+"})", R"({__name__=~"(.+_)?gpu_.+",gpu_id!=""})"};
}

bool isGpuMetric(std::string_view name) {
  return promql::isMetricName(name) &&
         (name.starts_with(kNvidiaPrefix) || name.starts_with("gpu_") || mentions(name, {"_gpu_"}));
}

std::string tagged(std::string_view query, std::string_view tag) {
  return fmt::format(R"(label_replace({},"{}","{}","{}",""))", query, kTagLabel, tag, kTagLabel);
}

std::string queryFor(const Question& question) {
  return queryOver(question, scopesOf(question));
}

std::string queryForTotals(const Question& question, std::span<const promql::Sample> samples) {
  constexpr std::size_t kMostNamed = 20;
  std::set<std::string> cards;
  for (const promql::Sample& sample : samples) {
    if (sample.labels.contains("vgpu")) cards.emplace(lookup(sample.labels, "UUID"));
  }
  if (cards.empty() || question.ns.empty()) return {};
  promql::Matchers scope{{"vgpu", "=", ""}};
  if (cards.size() <= kMostNamed) {
    scope.push_back(promql::oneOf("UUID", std::vector(cards.begin(), cards.end())));
  }
  return queryOver(question, {scope});
}

std::vector<Reading> readingsOf(std::string_view metric, std::span<const promql::Sample> samples) {
  const std::vector<std::string_view> sources = sourcesOf(metric);
  std::map<Device, std::map<Key, Reported>> devices;
  for (const promql::Sample& sample : samples) {
    std::string_view name = lookup(sample.labels, kTagLabel);
    if (name.empty()) name = sample.name();
    const auto source =
        std::ranges::find_if(sources, [&](std::string_view each) { return name.ends_with(each); });
    if (source == sources.end()) continue;
    const std::string_view timeSlice = lookup(sample.labels, "vgpu");
    Reported& reported = devices[deviceOf(sample.labels)][podOf(sample.labels)];
    reported.shared = reported.shared || !timeSlice.empty();
    const std::string_view lane =
        timeSlice.empty() ? lookup(sample.labels, "xcc_index") : timeSlice;
    double& value = reported.lanes[*source].try_emplace(lane, sample.value).first->second;
    value = std::max(value, sample.value);
  }
  std::vector<Reading> readings;
  for (const auto& [device, byPod] : devices) {
    for (const auto& entry : byPod) {
      auto reading = DeviceReports(device, byPod).readingFor(metric, entry.first);
      if (reading) readings.push_back(*std::move(reading));
    }
  }
  return readings;
}

std::optional<double> combine(std::string_view metric, std::span<const Reading> readings) {
  if (readings.empty()) return std::nullopt;
  const bool perCard = mentions(metric, {"POWER", "power", "ENERGY", "energy", "PCIE", "REMAP"});
  std::map<std::pair<std::string_view, std::string_view>, DeviceTotal> devices;
  for (const Reading& reading : readings) {
    const std::string_view slice = reading.device.slice;
    DeviceTotal& total = devices[{reading.device.card, perCard ? std::string_view() : slice}];
    if (reading.part) {
      total.parts += reading.value;
    } else {
      total.whole = std::max(total.whole.value_or(reading.value), reading.value);
    }
  }
  double sum = 0;
  std::optional<double> highest;
  for (const auto& entry : devices) {
    const double value = entry.second.whole.value_or(entry.second.parts);
    sum += value;
    highest = std::max(highest.value_or(value), value);
  }
  if (mentions(metric, {"TEMP", "temperature", "XID"})) return highest;
  const bool mean = mentions(metric, {"UTIL", "ACTIVE", "OCCUPANCY", "CLOCK", "PERCENT",
                                      "utilization", "activity", "busy", "clock", "health"});
  return mean ? sum / static_cast<double>(devices.size()) : sum;
}

}  // namespace muster::gpu
