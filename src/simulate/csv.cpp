#include "simulate/csv.h"

#include <array>

#include "base/scan.h"

namespace muster::simulate {

std::string_view withoutPadding(std::string_view text) {
  static constexpr std::array<std::string_view, 5> kPadding{" ", "\t", "\u00a0", "\u200b", "\x1a"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view padding : kPadding) {
      takePrefix(text, padding);
      if (text.ends_with(padding)) text.remove_suffix(padding.size());
    }
  }
  return text;
}

Result<> CsvReader::readCell(std::string& cell) {
  while (takePrefix(rest_, " ")) {
  }
  for (bool quoted = takePrefix(rest_, "\""); quoted;) {
    const std::size_t quote = rest_.find('"');
    if (quote == std::string_view::npos) return Error{"a quotation mark is never closed"};
    cell += rest_.substr(0, quote);
    rest_.remove_prefix(quote + 1);
    quoted = takePrefix(rest_, "\"");
    if (quoted) cell += '"';
  }
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != delimiter_ && rest_[end] != '\n' &&
         rest_[end] != '\r') {
    ++end;
  }
  cell += rest_.substr(0, end);
  rest_.remove_prefix(end);
  if (const std::string_view bare = withoutPadding(cell); bare.size() != cell.size()) {
    cell = std::string(bare);
  }
  return {};
}

Result<bool> CsvReader::next() {
  cells_.clear();
  while (cells_.empty() && !rest_.empty()) {
    ++row_;
    do {
      if (const auto read = readCell(cells_.emplace_back()); !read) return read.error();
    } while (takePrefix(rest_, {&delimiter_, 1}));
    takePrefix(rest_, "\r");
    takePrefix(rest_, "\n");
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

}  // namespace muster::simulate
