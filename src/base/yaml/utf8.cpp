#include "base/yaml/utf8.h"

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "base/scan.h"
#include "base/yaml/tokens.h"

namespace muster::yaml {
namespace {

Result<std::string> fromUtf16(std::string_view bytes, bool bigEndian) {
  const Error malformed = errorAt(1, "the file starts as UTF-16 but is not; save it as UTF-8");
  if (bytes.size() % 2 != 0) return malformed;
  std::u16string units;
  for (std::size_t index = 0; index < bytes.size(); index += 2) {
    const auto first = static_cast<unsigned char>(bytes[index]);
    const auto second = static_cast<unsigned char>(bytes[index + 1]);
    units += static_cast<char16_t>(bigEndian ? first << 8 | second : second << 8 | first);
  }
  namespace utf = boost::locale::utf;
  std::string text;
  for (auto unit = units.cbegin(); unit != units.cend();) {
    const utf::code_point point = utf::utf_traits<char16_t>::decode(unit, units.cend());
    if (point == utf::illegal || point == utf::incomplete) return malformed;
    utf::utf_traits<char>::encode(point, std::back_inserter(text));
  }
  return text;
}

}  // namespace

Result<std::string> toUtf8(std::string_view bytes) {
  if (takePrefix(bytes, "\xFF\xFE")) return fromUtf16(bytes, false);
  if (takePrefix(bytes, "\xFE\xFF")) return fromUtf16(bytes, true);
  // Files that were joined with `cat` have a byte order mark at the start of any line.
  std::string text;
  while (!bytes.empty()) {
    takePrefix(bytes, "\xEF\xBB\xBF");
    const std::string_view line = bytes.substr(0, std::min(bytes.find('\n'), bytes.size()) + 1);
    text += line;
    bytes.remove_prefix(line.size());
  }
  return text;
}

}  // namespace muster::yaml
