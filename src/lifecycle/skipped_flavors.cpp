#include "lifecycle/skipped_flavors.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.h"
#include "lifecycle/state.h"

namespace muster::lifecycle {
namespace {

constexpr std::string_view kUntil = " until ";

void storeSkips(Draft& draft, const std::map<std::string, Time>& skips) {
  if (skips.empty()) return api::removeCondition(draft.status().conditions, kFlavorsSkipped);
  std::string record;
  for (const auto& [flavor, end] : skips) {
    record += fmt::format("{}{}{}{}", record.empty() ? "" : ", ", flavor, kUntil, formatTime(end));
    draft.reached(end);
  }
  draft.set(kFlavorsSkipped, true, "ProvisioningFailed", std::move(record));
}

}  // namespace

std::map<std::string, Time> skippedFlavors(const api::WorkloadStatus& status) {
  std::map<std::string, Time> skips;
  const api::Condition* record = trueCondition(status, kFlavorsSkipped);
  if (record == nullptr) return skips;
  for (const std::string_view entry : splitList(record->message)) {
    const std::size_t gap = entry.find(kUntil);
    if (gap == std::string_view::npos) continue;
    if (const auto end = parseTime(entry.substr(gap + kUntil.size()))) {
      skips.emplace(entry.substr(0, gap), *end);
    }
  }
  return skips;
}

bool fallBack(Draft& draft, const std::string& check) {
  const std::vector<Fallback>& fallbacks = draft.facts.fallbacks;
  const auto fallback = std::ranges::find(fallbacks, check, &Fallback::check);
  if (fallback == fallbacks.end()) return false;
  std::map<std::string, Time> skips = skippedFlavors(draft.status());
  const Time end = draft.now + std::chrono::ceil<std::chrono::seconds>(fallback->span);
  for (const std::string& flavor : fallback->flavors) {
    skips[flavor] = end;
    draft.tell("FlavorSkipped", fmt::format("Skipping flavor {} for {}, as admission check {} asks",
                                            flavor, formatDuration(fallback->span), check));
  }
  storeSkips(draft, skips);
  return true;
}

void endSkips(Draft& draft) {
  std::map<std::string, Time> skips = skippedFlavors(draft.status());
  std::erase_if(skips, [&](const auto& skip) { return draft.reached(skip.second); });
  storeSkips(draft, skips);
}

}  // namespace muster::lifecycle
