#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace muster {

// Such as "1 machine" or "3 machines".
template <class Count>
std::string counted(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace muster
