#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster::yaml {

// A file saved as UTF-8 or UTF-16, as UTF-8 with no byte order mark.
Result<std::string> toUtf8(std::string_view bytes);

}  // namespace muster::yaml
