#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::net {

// In order, with repeats. Received names are in lower case.
using Headers = std::vector<std::pair<std::string, std::string>>;

// The first value under a name, or empty.
std::string_view findHeader(const Headers& headers, std::string_view name);
// Makes any text safe as one path segment or query value.
std::string percentEncode(std::string_view text);

}  // namespace muster::net
