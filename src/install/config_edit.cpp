#include "install/config_edit.h"

#include <algorithm>

#include "base/yaml.h"

namespace muster::install {

Result<std::string> withSetting(const std::string& config, std::string_view section,
                                std::string_view name, const std::string& value, bool overwrite) {
  auto documents = parseYaml(config);
  if (!documents) return documents.error();
  auto settings = std::ranges::find_if(
      *documents, [](const YamlDocument& each) { return at(each.value, "kind") == "Settings"; });
  if (settings == documents->end()) {
    settings = documents->insert(settings, YamlDocument());
    settings->value = JsonObject{{"apiVersion", "muster.dev/v1alpha1"}, {"kind", "Settings"}};
  }
  const std::string_view given = asText(at(settings->value, section, name));
  if (given == value || (!overwrite && !given.empty())) return config;
  ensure(settings->value, section, name) = value;
  std::string text;
  for (const YamlDocument& each : *documents) text += "---\n" + toYaml(each.value);
  return text;
}

}  // namespace muster::install
