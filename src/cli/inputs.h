#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/config.h"
#include "base/result.h"

// Reads what flags name.
namespace muster::cli {

struct ConfigFile {
  // UTF-8, as a ConfigMap needs, however the file was saved.
  std::string text;
  api::Config config;
};

// An empty path gives the defaults.
Result<ConfigFile> readConfig(const std::string& path, std::string_view ownNamespace = {});

struct Address {
  // Without the brackets of an IPv6 address. It may be empty.
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Address&) const = default;
};

// HOST:PORT. An error names `flag`.
Result<Address> parseAddress(std::string_view flag, std::string_view text);

}  // namespace muster::cli
