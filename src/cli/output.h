#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/time.h"

namespace muster::cli {

using Row = std::vector<std::string>;

// Aligned as kubectl aligns. The first row holds the headings.
std::string formatTable(const std::vector<Row>& rows);
// `format` is "json" or "yaml".
std::string formatDocument(const Json& document, std::string_view format);
// RFC 4180, with a quote mark before any cell that a spreadsheet would take for a formula.
std::string formatCsv(const std::vector<Row>& rows);
// With spaces for control characters, which could move a terminal's cursor.
std::string printable(std::string text);
// As kubectl shows it, in its largest units: 45s, 12m, 3h20m, 26d.
std::string formatAge(Duration age);
// One word for a POSIX shell, whatever the text holds.
std::string shellQuote(std::string_view text);

}  // namespace muster::cli
