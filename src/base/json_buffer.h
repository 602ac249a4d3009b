#pragma once

#include "base/json.h"

namespace muster {

// The API server's own limit is 10,000, and a list or a review adds a few levels.
inline constexpr std::size_t kDeepestStored = 10'100;

// For what an API server sends, where one deep object must not stop a whole list.
Result<Json> parseStoredJson(std::string_view text);

// One buffer holds the whole tree, which saves an allocation for each value. A copy of any part
// keeps all of it alive and grows it, so use this for what is read once and stays on one thread.
Result<Json> parseIntoOneBuffer(std::string_view text, std::size_t deepest = 256);

}  // namespace muster
