#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/pod_template.h"
#include "gpu/accelerators.h"

namespace muster::insight {

// Counts by resource name, all above zero. Different names are never added together.
using Devices = boost::container::flat_map<std::string, std::int64_t, std::less<>>;

// Each count is cut to a size at which no sum or product overflows.
void add(Devices& devices, std::string_view resource, std::int64_t count);
void add(Devices& devices, const Devices& more, std::int64_t times = 1);
std::int64_t countOf(const Devices& devices, std::string_view resource);
// What is left of `devices` without `taken`.
Devices less(const Devices& devices, const Devices& taken);
// Whether `devices` has at least as many of each.
bool covers(const Devices& devices, const Devices& wanted);
bool overlaps(const Devices& left, const Devices& right);
// "nvidia.com/gpu=8,nvidia.com/mig-1g.5gb=2"
std::string describe(const Devices& devices);

Devices devicesIn(const ResourceList& resources, const gpu::Accelerators& accelerators);
// What one such pod takes on its node.
Devices devicesOf(const api::PodShape& pod, const gpu::Accelerators& accelerators);

}  // namespace muster::insight
