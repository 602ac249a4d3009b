#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster::install {

// A configuration file with one field of its Settings set. It is written anew, without its
// comments, only if that changes the field.
Result<std::string> withSetting(const std::string& config, std::string_view section,
                                std::string_view name, const std::string& value, bool overwrite);

}  // namespace muster::install
