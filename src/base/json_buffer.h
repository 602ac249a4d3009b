#pragma once

#include "base/json.h"

namespace muster {

// One buffer holds the whole tree, which saves an allocation for each value. A copy of any part
// keeps all of it alive and grows it, so use this for what is read once and stays on one thread.
Result<Json> parseIntoOneBuffer(std::string_view text, std::size_t deepest = 256);

}  // namespace muster
