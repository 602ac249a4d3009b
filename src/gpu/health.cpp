#include "gpu/health.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "gpu/attribution.h"

namespace muster::gpu {
namespace {

constexpr const char* kXidSeries = "DCGM_FI_DEV_XID_ERRORS";
constexpr const char* kXidReason = "XidError";
// Exceptions, page faults and time-outs of one program, after which the GPU is sound.
constexpr double kApplicationXids[] = {13, 31, 43, 45, 68, 109};

// The tags of the query's parts, beside the symptoms' own.
constexpr const char* kXidNow = "xidNow";
constexpr const char* kXidPeak = "xidPeak";
constexpr const char* kXidChanged = "xidChanged";
constexpr const char* kXidBefore = "xidBefore";
constexpr const char* kReporting = "reporting";

struct Symptom {
  const char* tag;
  const char* query;
  const char* reason;
  const char* words;
};

// Each lasts until the GPU is reset or replaced.
constexpr Symptom kSymptoms[] = {
    {"ecc", "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL > 0", "UncorrectableEccError",
     "has uncorrectable ECC errors"},
    {"remap", "DCGM_FI_DEV_ROW_REMAP_FAILURE > 0", "RowRemapFailure", "failed to remap a row"},
    {"amdEcc", R"({__name__=~"(.+_)?gpu_ecc_uncorrect_total",gpu_id!=""} > 0)",
     "UncorrectableEccError", "has uncorrectable ECC errors"},
    {"amdHealth", R"({__name__=~"(.+_)?gpu_health",gpu_id!=""} == 0)", "ReportedUnhealthy",
     "is unhealthy, says its exporter"},
};

Device cardOf(const promql::Sample& sample) {
  Device device = deviceOf(sample.labels);
  device.slice.clear();
  return device;
}

bool isHarmless(double xid, const api::GpuHealthSettings& settings) {
  return std::ranges::count(kApplicationXids, xid) > 0 ||
         std::ranges::count(settings.ignoredXids, xid) > 0;
}

}  // namespace

std::string healthQuery(Duration xidWindow) {
  // The gauge keeps the last XID for ever, so one that it showed before the window is old, unless
  // the gauge has changed since. A later, harmless XID can replace a grave one, hence the peak.
  const std::string window = promql::durationText(xidWindow);
  std::vector<std::string> terms = {
      tagged(fmt::format("{} > 0", kXidSeries), kXidNow),
      tagged(fmt::format("max_over_time({}[{}]) > 0", kXidSeries, window), kXidPeak),
      tagged(fmt::format("{0} > 0 and changes({0}[{1}]) > 0", kXidSeries, window), kXidChanged),
      tagged(fmt::format("last_over_time({}[10m] offset {}) > 0", kXidSeries, window), kXidBefore),
      tagged(
          fmt::format(R"(count by ({}) ({{__name__=~"{}|DCGM_FI_DEV_FB_USED|(.+_)?gpu_health"}}))",
                      fmt::join(kHostLabels, ","), kXidSeries),
          kReporting)};
  for (const Symptom& symptom : kSymptoms) terms.push_back(tagged(symptom.query, symptom.tag));
  return fmt::to_string(fmt::join(terms, " or "));
}

Health healthOf(std::span<const promql::Sample> samples, const api::GpuHealthSettings& settings) {
  std::set<std::pair<Device, double>> oldXids;
  for (const promql::Sample& sample : samples) {
    if (lookup(sample.labels, kTagLabel) == kXidBefore)
      oldXids.emplace(cardOf(sample), sample.value);
  }
  Health health;
  std::map<std::pair<Device, std::string>, const char*> reasons;
  for (const promql::Sample& sample : samples) {
    const std::string_view tag = lookup(sample.labels, kTagLabel);
    const Device card = cardOf(sample);
    if (tag == kReporting && !card.host.empty()) health.hosts.insert(card.host);
    const bool isNewXid = tag == kXidChanged || ((tag == kXidNow || tag == kXidPeak) &&
                                                 !oldXids.contains({card, sample.value}));
    if (isNewXid && !isHarmless(sample.value, settings)) {
      reasons[{card, fmt::format("reported XID {}", sample.value)}] = kXidReason;
    }
    for (const Symptom& symptom : kSymptoms) {
      if (tag == symptom.tag) reasons[{card, symptom.words}] = symptom.reason;
    }
  }
  for (const auto& [what, reason] : reasons) {
    health.faults.push_back({what.first, reason, what.first.text() + " " + what.second});
  }
  return health;
}

Duration xidWindowOf(const StringMap& nodeAnnotations, const api::GpuHealthSettings& settings,
                     Time now) {
  const auto cleared = parseTime(lookup(nodeAnnotations, kXidsClearedAnnotation));
  // A time in the future would hide every error until then.
  if (!cleared || *cleared > now) return settings.xidExpiry;
  return std::min(now - *cleared, settings.xidExpiry);
}

std::optional<api::Condition> judgeNode(const api::Conditions& conditions,
                                        std::span<const Fault> faults, bool reporting,
                                        const api::GpuHealthSettings& settings) {
  constexpr std::size_t kMostTold = 8;
  std::string reason = faults.empty() ? "" : faults.front().reason;
  std::vector<std::string> messages;
  for (const Fault& fault : faults) messages.push_back(fault.message);
  bool vouchedFor = reporting;
  for (const api::SickCondition& sign : settings.nodeConditions) {
    const api::Condition* found = api::findCondition(conditions, sign.type);
    if (found == nullptr || found->status == "Unknown") continue;
    vouchedFor = true;
    if (found->status != sign.status) continue;
    if (reason.empty()) reason = "ReportedByHealthChecker";
    messages.push_back(fmt::format("{} is {}{}{}", sign.type, sign.status,
                                   found->message.empty() ? "" : ": ", found->message));
  }
  if (!messages.empty()) {
    messages.resize(std::min(messages.size(), kMostTold));
    return api::Condition{kHealthyCondition, "False", reason,
                          fmt::to_string(fmt::join(messages, "; "))};
  }
  if (vouchedFor)
    return api::Condition{kHealthyCondition, "True", "NoFaults", "No GPU reports a fault"};
  if (api::findCondition(conditions, kHealthyCondition) == nullptr) return std::nullopt;
  return api::Condition{kHealthyCondition, "Unknown", "NoMetrics",
                        "Prometheus has no current series of this node's GPUs"};
}

}  // namespace muster::gpu
