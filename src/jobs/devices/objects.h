#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/resource.h"
#include "base/quantity.h"

// What quota needs of the kinds of Dynamic Resource Allocation. The readers never fail.
namespace muster::jobs::devices {

inline constexpr const char* kGroup = "resource.k8s.io";
inline const api::Resource kClaimTemplates{kGroup, "v1", "ResourceClaimTemplate",
                                           "resourceclaimtemplates", true};
inline const api::Resource kDeviceClasses{kGroup, "v1", "DeviceClass", "deviceclasses"};
inline const api::Resource kSlices{kGroup, "v1", "ResourceSlice", "resourceslices"};

struct Request {
  std::string deviceClass;
  std::int64_t count = 1;
  // CEL expressions.
  std::vector<std::string> selectors;
};

struct ClaimTemplate {
  std::string ns;
  std::vector<Request> requests;
  // What it uses that cannot be counted beforehand, or empty.
  std::string uncountable;
};

struct DeviceClass {
  std::string name;
  std::string extendedResource;
  std::vector<std::string> selectors;
};

struct Device {
  // By domain/name, as text.
  StringMap attributes;
  ResourceList counters;

  bool operator==(const Device&) const = default;
};

struct Slice {
  std::string driver;
  // Only those that consume counters.
  std::vector<Device> devices;

  bool operator==(const Slice&) const = default;
};

ClaimTemplate readClaimTemplate(const Json& object);
DeviceClass readDeviceClass(const Json& object);
Slice readSlice(const Json& object);

// False only if the CEL expression surely rejects the device. It understands terms joined by &&
// that compare the driver or an attribute with a literal by ==.
bool maySelect(std::string_view expression, std::string_view driver, const Device& device);

}  // namespace muster::jobs::devices
