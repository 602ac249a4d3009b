#include "cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "net/http.h"

namespace muster::cli {
namespace {

std::string firstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return net::lowerCase(value);
  }
  return "";
}

}  // namespace

Terminal Terminal::ofStdout() {
  const bool interactive = isatty(STDOUT_FILENO) == 1 && firstVariable({"TERM"}) != "dumb";
  return {
      .interactive = interactive,
      .coloured = interactive && firstVariable({"NO_COLOR"}).empty(),
      .unicode = firstVariable({"LC_ALL", "LC_CTYPE", "LANG"}).find(".utf") != std::string::npos};
}

std::string Terminal::paint(std::string_view text, Ink ink) const {
  constexpr std::array kCodes{0, 1, 2, 31, 32, 33, 36};
  if (!coloured || ink == Ink::Plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), text);
}

std::string Terminal::table(const std::vector<Row>& rows, std::string_view heading,
                            const std::function<Ink(std::string_view cell)>& inkOf) const {
  std::string plain = formatTable(rows);
  const auto column =
      static_cast<std::size_t>(std::ranges::find(rows.front(), heading) - rows.front().begin());
  if (!coloured || column == rows.front().size()) return plain;
  std::size_t offset = 0;
  for (std::size_t index = 0; index <= column; ++index) {
    offset =
        plain.find(rows.front()[index], index == 0 ? 0 : offset + rows.front()[index - 1].size());
  }
  std::string text;
  std::string_view rest = plain;
  for (const Row& row : rows) {
    std::string line(rest.substr(0, rest.find('\n') + 1));
    rest.remove_prefix(line.size());
    const std::string cell = line.substr(offset, row[column].size());
    if (&row != &rows.front()) line.replace(offset, cell.size(), paint(cell, inkOf(cell)));
    text += line;
  }
  return text;
}

}  // namespace muster::cli
