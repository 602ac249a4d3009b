#include "insight/audit/devices.h"

#include <fmt/format.h>

#include <algorithm>

#include "fit/requests.h"

namespace muster::insight {

void add(Devices& devices, std::string_view resource, std::int64_t count) {
  constexpr std::int64_t kMostDevices = INT32_MAX;
  if (count <= 0) return;
  auto found = devices.find(resource);
  if (found == devices.end()) found = devices.emplace(resource, 0).first;
  found->second = std::min(found->second + std::min(count, kMostDevices), kMostDevices);
}

void add(Devices& devices, const Devices& more, std::int64_t times) {
  for (const auto& [resource, count] : more) add(devices, resource, count * times);
}

std::int64_t countOf(const Devices& devices, std::string_view resource) {
  const auto found = devices.find(resource);
  return found == devices.end() ? 0 : found->second;
}

Devices less(const Devices& devices, const Devices& taken) {
  Devices left;
  for (const auto& [resource, count] : devices)
    add(left, resource, count - countOf(taken, resource));
  return left;
}

bool covers(const Devices& devices, const Devices& wanted) {
  return std::ranges::all_of(
      wanted, [&](const auto& entry) { return countOf(devices, entry.first) >= entry.second; });
}

bool overlaps(const Devices& left, const Devices& right) {
  return std::ranges::any_of(left, [&](const auto& entry) { return right.contains(entry.first); });
}

std::string describe(const Devices& devices) {
  std::string text;
  for (const auto& [resource, count] : devices) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", resource, count);
  }
  return text;
}

Devices devicesIn(const ResourceList& resources, const gpu::Accelerators& accelerators) {
  Devices devices;
  for (const auto& [name, quantity] : resources) {
    if (accelerators.matches(name)) add(devices, name, quantity.wholeValue());
  }
  return devices;
}

Devices devicesOf(const api::PodShape& pod, const gpu::Accelerators& accelerators) {
  std::string ignored;
  return devicesIn(fit::podRequests(pod, {}, ignored), accelerators);
}

}  // namespace muster::insight
