#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/quantity.h"
#include "fit/requests.h"

namespace muster::engine {

using fit::Amount;
using fit::amountOf;

// Where an input is cut. A request of this size is too large to count, and never fits.
inline constexpr Amount kLargestAmount = std::numeric_limits<std::int64_t>::max();
// Above any sum.
inline constexpr Amount kUnlimited = Amount{1} << 120;

Quantity quantityOf(std::string_view resource, Amount amount);
// In cores for cpu.
double unitsOf(std::string_view resource, Amount amount);

// The conversion from 128 bits is a slow library call.
inline double approximately(Amount amount) {
  const auto narrow = static_cast<std::int64_t>(amount);
  return narrow == amount ? static_cast<double>(narrow) : static_cast<double>(amount);
}

}  // namespace muster::engine
