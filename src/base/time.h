#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

using Duration = std::chrono::microseconds;
// Wall time, for what is stored in objects. It can jump.
using Time = std::chrono::sys_time<Duration>;
// Monotonic time, for deadlines within one process.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// RFC 3339, with any offset and fraction.
Result<Time> parseTime(std::string_view text);
// RFC 3339 in UTC, in whole seconds, as most Kubernetes fields store it.
std::string formatTime(Time time);
// The same with six fractional digits, as Leases store it.
std::string formatMicroTime(Time time);
// The time as it reads after a round trip through a field of whole seconds.
inline Time wholeSeconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time);
}

// Go's notation: "90s", "1h30m", "1.5h", "250ms", "0".
Result<Duration> parseDuration(std::string_view text);
std::string formatDuration(Duration duration);

}  // namespace muster
