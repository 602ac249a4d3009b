#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace muster::cli {

using Row = std::vector<std::string>;

// Aligned as kubectl aligns. The first row holds the headings.
std::string formatTable(const std::vector<Row>& rows);
// `format` is "json" or "yaml".
std::string formatDocument(const Json& document, std::string_view format);
// One word for a POSIX shell, whatever the text holds.
std::string shellQuote(std::string_view text);

}  // namespace muster::cli
