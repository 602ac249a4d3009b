#pragma once

#include <string_view>

#include "base/json.h"

namespace muster::test {

// Parses JSON that a test wrote, and fails the test if it is malformed.
Json json(std::string_view text);

}  // namespace muster::test
