#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster::net {

// Also reads pipes. An error names the path and the cause.
Result<std::string> readFile(const std::string& path, std::size_t maxBytes = std::size_t{16} << 20);
// A reader sees the old content or the new, never a part. The folder must exist.
Result<> writeFile(const std::string& path, std::string_view content, unsigned mode = 0600);

}  // namespace muster::net
