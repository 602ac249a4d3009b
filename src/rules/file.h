#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "rules/template.h"

namespace re2 {
class RE2;
}

// prometheus-adapter's rules file.
namespace muster::rules {

using Pattern = std::shared_ptr<const re2::RE2>;

// The resource can be singular or plural.
struct ResourceName {
  std::string group;
  std::string resource;
};

// Which labels of a series name objects.
struct ResourceLabels {
  Template labelTemplate;
  // By label.
  std::map<std::string, ResourceName> overrides;
  // False lets an external metric be read from every namespace.
  bool namespaced = true;
};

struct Rule {
  std::string seriesQuery;
  // A series' name must match each of the first and none of the second.
  std::vector<Pattern> wanted;
  std::vector<Pattern> unwanted;
  ResourceLabels resources;
  Pattern nameMatches;
  std::string nameAs;
  Template metricsQuery;
};

struct UsageRule {
  Template containerQuery;
  Template nodeQuery;
  ResourceLabels resources;
  std::string containerLabel;
};

struct UsageRules {
  UsageRule cpu;
  UsageRule memory;
  Duration window{0};
};

struct Rules {
  std::vector<Rule> custom;
  std::vector<Rule> external;
  std::optional<UsageRules> usage;
};

// An error names the file, the line, and the rule with its field.
Result<Rules> readRules(std::string_view text, std::string_view fileName);

}  // namespace muster::rules
