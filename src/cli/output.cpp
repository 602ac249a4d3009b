#include "cli/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/yaml.h"

namespace muster::cli {

namespace {

// Boost would write a quarter as 2.5E-1.
std::string withPlainNumbers(const Json& json) {
  if (json.is_double() && std::isfinite(json.get_double()))
    return fmt::format("{}", json.get_double());
  if (!json.is_structured()) return serialize(json);
  std::string text;
  const auto next = [&]() -> std::string& { return text.empty() ? text : text += ','; };
  for (const Json& item : items(json)) next() += withPlainNumbers(item);
  for (const auto& member : members(json)) {
    next() += serialize(Json(member.key())) + ":" + withPlainNumbers(member.value());
  }
  return json.is_array() ? "[" + text + "]" : "{" + text + "}";
}

}  // namespace

std::string formatTable(const std::vector<Row>& rows) {
  constexpr std::size_t kGap = 3;
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += printable(row[i]);
      if (i + 1 < row.size()) text.append(widths[i] - row[i].size() + kGap, ' ');
    }
    text += '\n';
  }
  return text;
}

std::string formatDocument(const Json& document, std::string_view format) {
  return format == "json" ? withPlainNumbers(document) + "\n" : toYaml(document);
}

std::string formatCsv(const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) {
    for (const std::string& cell : row) {
      const bool quoted = cell.find_first_of(",\"\r\n") != std::string::npos;
      if (quoted) text += '"';
      if (cell.find_first_of("=+-@\t\r") == 0) text += '\'';
      for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
      if (quoted) text += '"';
      text += &cell == &row.back() ? '\n' : ',';
    }
  }
  return text;
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

std::string formatAge(Duration age) {
  const auto seconds =
      std::max<std::int64_t>(std::chrono::floor<std::chrono::seconds>(age).count(), 0);
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (minutes < 2) return fmt::format("{}s", seconds);
  if (hours < 3) return fmt::format("{}m", minutes);
  if (hours < 8) return fmt::format("{}h{}m", hours, minutes % 60);
  return hours < 48 ? fmt::format("{}h", hours) : fmt::format("{}d", hours / 24);
}

std::string shellQuote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace muster::cli
