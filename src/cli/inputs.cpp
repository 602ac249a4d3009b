#include "cli/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/yaml/utf8.h"
#include "net/file.h"

namespace muster::cli {

Result<ConfigFile> readConfig(const std::string& path, std::string_view ownNamespace) {
  if (path.empty()) return ConfigFile{.config = api::defaultConfig(ownNamespace)};
  constexpr std::size_t kLargestConfig = 1 << 20;
  const auto text = net::readFile(path, kLargestConfig);
  if (!text) return text.error();
  auto config = api::loadConfig(*text, path, ownNamespace);
  if (!config) return config.error();
  auto plain = yaml::toUtf8(*text);
  if (!plain) return plain.error();
  ConfigFile file{*std::move(plain), *std::move(config)};
  const std::string& rulesFile = file.config.settings.metricsApi.rulesFile;
  Result<std::string> rulesText;
  if (!rulesFile.empty()) {
    file.rulesPath = std::filesystem::absolute(path).parent_path() / rulesFile;
    rulesText = net::readFile(file.rulesPath, kLargestConfig / 2);
  }
  if (!rulesText) return Error{"metricsApi.rulesFile: " + rulesText.error().message};
  if (const auto taken = takeRules(file, *rulesText, file.rulesPath); !taken) {
    return taken.error();
  }
  return file;
}

Result<> takeRules(ConfigFile& file, std::string_view text, std::string_view name) {
  auto read = rules::readRules(text, name);
  if (!read) return read.error();
  auto plain = yaml::toUtf8(text);
  if (!plain) return plain.error();
  file.rulesText = *std::move(plain);
  file.ruleSet = *std::move(read);
  using Group = api::MetricsGroup;
  std::vector<Group>& groups = file.config.settings.metricsApi.groups;
  if (groups.empty() && file.ruleSet.usage)
    groups = {Group::Custom, Group::External, Group::Resource};
  if (file.ruleSet.usage || std::ranges::count(groups, Group::Resource) == 0) return {};
  return Error{"metricsApi.groups: metrics.k8s.io needs a rulesFile with resourceRules"};
}

Result<Address> parseAddress(std::string_view flag, std::string_view text) {
  const Error malformed{fmt::format(
      "{} is \"{}\"; give HOST:PORT, such as localhost:9443 or [::1]:9443", flag, text)};
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return malformed;
  std::string_view host = text.substr(0, colon);
  const std::string_view digits = text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos) return malformed;

  Address address{.host = std::string(host)};
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), address.port);
  if (failure != std::errc() || end != digits.end()) return malformed;
  return address;
}

}  // namespace muster::cli
