#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/config.h"
#include "base/result.h"
#include "rules/file.h"

// Reads what flags name.
namespace muster::cli {

struct ConfigFile {
  // UTF-8, as a ConfigMap needs, however the file was saved.
  std::string text;
  api::Config config;
  // The metrics APIs' rules file, if the settings name one. The path is absolute.
  std::string rulesPath;
  std::string rulesText;
  rules::Rules ruleSet;
};

// An empty path gives the defaults.
Result<ConfigFile> readConfig(const std::string& path, std::string_view ownNamespace = {});

// Reads the rules into `file`, and settles which groups of the metrics APIs are served.
Result<> takeRules(ConfigFile& file, std::string_view text, std::string_view name);

struct Address {
  // Without the brackets of an IPv6 address. It may be empty.
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Address&) const = default;
};

// HOST:PORT. An error names `flag`.
Result<Address> parseAddress(std::string_view flag, std::string_view text);

}  // namespace muster::cli
