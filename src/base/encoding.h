#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace muster {

std::string encodeBase64(std::string_view bytes);
// Ignores white space.
Result<std::string> decodeBase64(std::string_view text);
// Lower-case hexadecimal digests.
std::string sha1Hex(std::string_view bytes);
std::string sha256Hex(std::string_view bytes);

}  // namespace muster
