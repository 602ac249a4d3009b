#pragma once

#include "api/well_known.h"
#include "tests/engine/world.h"

namespace muster::engine::test {

inline const StringMap kBackfilling{{api::annotations::kBackfill, "true"}};

inline void limit(World& world, const std::string& name, std::optional<std::int32_t> seconds) {
  world.edit(name, [&](WorkloadEntry& entry) { entry.maximumExecutionTimeSeconds = seconds; });
}

// "name@seconds" for each, counted from kStart. The time of one that has none is "?".
inline std::string bookingsOf(const World& world) {
  std::string text;
  for (const Booking& booking : world.engine.bookings()) {
    text += (text.empty() ? "" : " ") + booking.workload.name + "@";
    text +=
        booking.start ? std::to_string((*booking.start - kStart) / std::chrono::seconds(1)) : "?";
  }
  return text;
}

}  // namespace muster::engine::test
