#include "jobs/devices/charges.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::jobs::devices {
namespace {

constexpr const char* kImplicitResource = "deviceclass.resource.kubernetes.io/";

Result<> chargeRequest(const Request& request, const Catalog& catalog, ResourceList& charges) {
  const auto mapping = std::ranges::find_if(catalog.mappings, [&](const auto& each) {
    return std::ranges::count(each.deviceClassNames, request.deviceClass) > 0;
  });
  if (mapping == catalog.mappings.end()) {
    return Error{
        fmt::format("DeviceClass {} is not in resources.deviceClassMappings", request.deviceClass)};
  }
  std::vector<std::string> selectors = request.selectors;
  if (const auto known = catalog.deviceClass(request.deviceClass)) {
    selectors.insert(selectors.end(), known->selectors.begin(), known->selectors.end());
  }
  std::optional<Quantity> each;
  const api::CounterSource* counted = nullptr;
  for (const api::DeviceSource& source : mapping->sources) {
    if (source.counter.name.empty()) continue;
    counted = &source.counter;
    each = std::max(each, catalog.largestUse(source.counter, selectors));
  }
  if (counted != nullptr && !each) {
    return Error{
        fmt::format("no ResourceSlice has a device of class {} that matches and consumes "
                    "the counter {}",
                    request.deviceClass, counted->name)};
  }
  Quantity& total = charges[mapping->name];
  total = total + each.value_or(Quantity::whole(1)) * Quantity::whole(request.count);
  return {};
}

// Takes the class's extended resources out of the requests, and returns how many devices they are.
std::int64_t takeExtended(const std::string& className, const Catalog& catalog,
                          ResourceList& requests) {
  const auto known = catalog.deviceClass(className);
  std::int64_t count = 0;
  for (const std::string& name :
       {kImplicitResource + className, known ? known->extendedResource : std::string()}) {
    if (const auto asked = requests.find(name); asked != requests.end()) {
      count += std::min<std::int64_t>(asked->second.wholeValue(), INT32_MAX);
      requests.erase(asked);
    }
  }
  return count;
}

}  // namespace

Result<> chargeDevices(const api::PodShape& pod, const Catalog& catalog, ResourceList& requests) {
  std::vector<Request> wanted;
  for (const api::DeviceClassMapping& mapping : catalog.mappings) {
    for (const std::string& name : mapping.deviceClassNames) {
      if (const std::int64_t count = takeExtended(name, catalog, requests); count > 0) {
        wanted.push_back({name, count});
      }
    }
  }
  for (const std::string& name : pod.claimTemplates) {
    if (name.empty()) {
      return Error{"a ResourceClaim can be shared, so it is unsupported; use a template"};
    }
    const auto claim = catalog.claimTemplate(name);
    if (!claim) return Error{fmt::format("ResourceClaimTemplate {} does not exist", name)};
    if (!claim->uncountable.empty()) {
      return Error{fmt::format("ResourceClaimTemplate {} uses {}, which is unsupported", name,
                               claim->uncountable)};
    }
    wanted.insert(wanted.end(), claim->requests.begin(), claim->requests.end());
  }
  for (const Request& request : wanted) {
    if (auto charged = chargeRequest(request, catalog, requests); !charged) return charged;
  }
  return {};
}

std::optional<Quantity> largestUseIn(const Slice& slice, const api::CounterSource& source,
                                     const std::vector<std::string>& selectors) {
  std::optional<Quantity> largest;
  if (slice.driver != source.driver) return largest;
  for (const Device& device : slice.devices) {
    const auto used = device.counters.find(source.name);
    if (used == device.counters.end() || used->second <= largest) continue;
    const auto picks = [&](const std::string& expression) {
      return maySelect(expression, slice.driver, device);
    };
    if (picks(source.deviceSelector.cel.expression) && std::ranges::all_of(selectors, picks)) {
      largest = used->second;
    }
  }
  return largest;
}

}  // namespace muster::jobs::devices
