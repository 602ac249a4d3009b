#include "controllers/workloads/device_catalog.h"

#include <algorithm>

namespace muster::controllers {
namespace {

constexpr std::size_t kMostRememberedUses = 1000;

}  // namespace

DeviceCatalog::DeviceCatalog(net::Scheduler& scheduler, kube::ApiServer& server,
                             const api::Config& config)
    : claimTemplates(scheduler, server, jobs::devices::kClaimTemplates,
                     jobs::devices::readClaimTemplate, {.optional = true}),
      classes(scheduler, server, jobs::devices::kDeviceClasses, jobs::devices::readDeviceClass,
              {.optional = true}),
      mappings_(config.resources.deviceClassMappings) {
  if (std::ranges::all_of(mappings_, [](const auto& each) { return each.sources.empty(); })) return;
  slices
      .emplace(scheduler, server, jobs::devices::kSlices, jobs::devices::readSlice,
               kube::Selection{.optional = true})
      .onChange([this](const auto&, const auto&) { largest_.clear(); });
}

Result<> DeviceCatalog::charge(const std::string& ns, const api::PodShape& pod,
                               ResourceList& requests) const {
  return jobs::devices::chargeDevices(
      pod,
      {.mappings = mappings_,
       .claimTemplate = [&](const std::string& name) { return claimTemplates.find({ns, name}); },
       .deviceClass = [&](const std::string& name) { return classes.find({"", name}); },
       .largestUse = [&](const auto& source,
                         const auto& selectors) { return largestUse(source, selectors); }},
      requests);
}

std::optional<Quantity> DeviceCatalog::largestUse(const api::CounterSource& source,
                                                  const std::vector<std::string>& selectors) const {
  if (largest_.size() >= kMostRememberedUses) largest_.clear();
  const auto [entry, added] = largest_.try_emplace({&source, selectors});
  std::optional<Quantity>& largest = entry->second;
  if (!added) return largest;
  slices->forEach([&](const jobs::devices::Slice& slice) {
    largest = std::max(largest, jobs::devices::largestUseIn(slice, source, selectors));
  });
  return largest;
}

}  // namespace muster::controllers
