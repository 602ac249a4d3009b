#pragma once

#include <optional>
#include <string_view>

#include "base/json.h"

namespace muster::yaml {

// What an unquoted scalar means to kubectl. Empty for infinity and NaN, which JSON cannot hold.
std::optional<Json> resolveScalar(std::string_view text);

}  // namespace muster::yaml
