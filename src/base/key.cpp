#include "base/key.h"

#include <charconv>
#include <limits>

namespace muster {

ResourceVersion::ResourceVersion(std::string_view text) {
  std::uint64_t number = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const bool plain = !text.empty() && text.size() <= std::numeric_limits<std::uint64_t>::digits10 &&
                     (text.size() == 1 || text.front() != '0') && end == text.data() + text.size();
  if (plain) {
    successor_ = number + 1;
  } else {
    other_ = text;
  }
}

std::string ResourceVersion::text() const {
  return successor_ != 0 ? std::to_string(successor_ - 1) : other_.str();
}

}  // namespace muster
