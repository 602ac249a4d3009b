#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace muster::net {

// In order, with repeats. Received names are in lower case.
using Headers = std::vector<std::pair<std::string, std::string>>;

// The first value under a name, or empty.
std::string_view findHeader(const Headers& headers, std::string_view name);
// Makes any text safe as one path segment or query value.
std::string percentEncode(std::string_view text);
std::string percentDecode(std::string_view text);
std::string lowerCase(std::string_view text);
// Without white space at either end.
std::string_view trimmed(std::string_view text);
// The parts that are not empty.
std::vector<std::string_view> splitOn(char separator, std::string_view text);

struct Url {
  std::string scheme;
  // An IPv6 address keeps its brackets.
  std::string host;
  std::string port;
  // The path and the query.
  std::string target;

  std::string authority() const { return host + ":" + port; }
};

// Fills in the scheme's port. An error does not repeat the text, which can hold a password.
Result<Url> parseUrl(const std::string& text);

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose, by Go's rules; empty for none.
std::string proxyFromEnvironment(const Url& url);

}  // namespace muster::net
