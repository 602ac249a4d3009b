#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/quantity.h"

namespace muster::engine {

// Millis of cpu, or whole units of any other resource. Each input is cut to 63 bits and each count
// has 31, so sums are exact and what was charged can always be returned.
using Amount = __int128;

// Where an input is cut. A request of this size is too large to count, and never fits.
inline constexpr Amount kLargestAmount = std::numeric_limits<std::int64_t>::max();
// Above any sum.
inline constexpr Amount kUnlimited = Amount{1} << 120;

// Rounds up. A negative quantity counts as zero.
Amount amountOf(std::string_view resource, const Quantity& quantity);
Quantity quantityOf(std::string_view resource, Amount amount);
// In cores for cpu.
double unitsOf(std::string_view resource, Amount amount);

// The conversion from 128 bits is a slow library call.
inline double approximately(Amount amount) {
  const auto narrow = static_cast<std::int64_t>(amount);
  return narrow == amount ? static_cast<double>(narrow) : static_cast<double>(amount);
}

}  // namespace muster::engine
