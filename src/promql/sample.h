#pragma once

#include <string_view>

#include "base/json.h"

namespace muster::promql {

inline constexpr const char* kNameLabel = "__name__";

// One series at one moment. The value is finite.
struct Sample {
  StringMap labels;
  double value = 0;

  // Empty once a function or an aggregation has dropped it.
  std::string_view name() const { return lookup(labels, kNameLabel); }
};

}  // namespace muster::promql
