#include "insight/audit/activity.h"

#include <fmt/format.h>

namespace muster::insight {

Use useOf(const GpuPeaks& gpu, const Activity& activity, const api::IdleLimits& limits) {
  const auto unknown = [&](std::string_view why) {
    return Use{Use::Kind::Unknown, fmt::format("{} {}", gpu.name, why)};
  };
  if (gpu.activity >= limits.percent) {
    return gpu.shared ? unknown("is active, perhaps for another pod") : Use{Use::Kind::Busy};
  }
  if (!activity.doubt.empty()) return {Use::Kind::Unknown, activity.doubt};
  if (!gpu.watched) return unknown("has gaps in its samples");
  if (!gpu.watts) {
    return gpu.slice ? unknown("has no power reading to confirm its 0") : Use{Use::Kind::Idle};
  }
  if (*gpu.watts <= 0) return unknown("reads 0 W, which no GPU draws");
  if (*gpu.watts < limits.watts) return {Use::Kind::Idle};
  return unknown(fmt::format("shows no activity but drew {:.0f} W", *gpu.watts));
}

}  // namespace muster::insight
