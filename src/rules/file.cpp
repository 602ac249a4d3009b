#include "rules/file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/yaml.h"
#include "promql/text.h"

namespace muster::rules {
namespace {

// A value of the file, which may be missing, and where it stands.
struct Spot {
  const Json& json;
  std::string path;
  // Its own, or that of the nearest value around it.
  int line = 1;
};

// What is wrong with the brackets and quotes of a query, or empty.
std::string imbalanceOf(const std::string& query) {
  static const RE2 kSkipped(R"re("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#[^\n]*)re");
  std::string bare = query;
  RE2::GlobalReplace(&bare, kSkipped, "");
  constexpr std::string_view kOpening = "([{";
  constexpr std::string_view kClosing = ")]}";
  std::string awaited;
  for (const char c : bare) {
    if (c == '"' || c == '\'' || c == '`') return "a string is not closed";
    if (kOpening.find(c) != std::string_view::npos) awaited += kClosing[kOpening.find(c)];
    if (kClosing.find(c) == std::string_view::npos) continue;
    if (!awaited.ends_with(c)) return fmt::format("{} closes nothing", c);
    awaited.pop_back();
  }
  return awaited.empty() ? "" : fmt::format("{} is missing", awaited.back());
}

// It keeps the first fault, and reads on with empty values.
class RulesReader {
 public:
  RulesReader(const YamlDocument& document, std::string_view fileName)
      : document_(document), fileName_(fileName) {}

  Result<Rules> read() {
    const Spot root{document_.value, ""};
    expectFields(root, {"rules", "externalRules", "resourceRules"});
    Rules rules;
    for (const Spot& each : list(member(root, "rules"))) rules.custom.push_back(rule(each));
    for (const Spot& each : list(member(root, "externalRules")))
      rules.external.push_back(rule(each));
    if (const Spot usage = member(root, "resourceRules"); !usage.json.is_null()) {
      rules.usage = usageRules(usage);
    }
    if (fault_) return *fault_;
    return rules;
  }

 private:
  Spot inside(const Spot& outer, const Json& json, const std::string& path) const {
    const auto found = document_.lines.find(path);
    return {json, path, found == document_.lines.end() ? outer.line : found->second};
  }

  Spot member(const Spot& outer, std::string_view name) const {
    return inside(outer, at(outer.json, name),
                  fmt::format("{}{}{}", outer.path, outer.path.empty() ? "" : ".", name));
  }

  void fail(const Spot& spot, std::string_view why) {
    if (fault_) return;
    fault_ = Error{fmt::format("{}, line {}: {}: {}", fileName_, spot.line,
                               spot.path.empty() ? "the file" : spot.path, why)};
  }

  std::vector<Spot> list(const Spot& spot) {
    if (!spot.json.is_null() && !spot.json.is_array()) fail(spot, "must be a list");
    std::vector<Spot> spots;
    for (const Json& item : items(spot.json)) {
      spots.push_back(inside(spot, item, fmt::format("{}[{}]", spot.path, spots.size())));
    }
    return spots;
  }

  void expectMap(const Spot& spot) {
    if (!spot.json.is_null() && !spot.json.is_object()) fail(spot, "must be a map");
  }

  void expectFields(const Spot& spot, const std::vector<std::string_view>& known) {
    expectMap(spot);
    for (const auto& entry : members(spot.json)) {
      const std::string_view name = entry.key();
      if (std::ranges::count(known, name) > 0) continue;
      fail(member(spot, name), fmt::format("unknown field; use {}", fmt::join(known, ", ")));
    }
  }

  std::string text(const Spot& spot, bool required = false) {
    if (spot.json.is_structured()) fail(spot, "must be text; put it in quotes");
    const bool asWritten = spot.json.is_string() || spot.json.is_null();
    std::string value = asWritten ? std::string(asText(spot.json)) : serialize(spot.json);
    if (required && value.empty()) fail(spot, "is required");
    return value;
  }

  Pattern pattern(const Spot& spot) {
    const std::string given = text(spot);
    auto compiled =
        std::make_shared<const RE2>(given.empty() ? std::string(".*") : given, RE2::Quiet);
    if (!compiled->ok()) fail(spot, "is not a regular expression: " + compiled->error());
    return compiled;
  }

  Template templateAt(const Spot& spot, bool required,
                      const std::vector<std::string_view>& fields) {
    auto parsed = Template::parse(text(spot, required), fields);
    if (parsed) return *std::move(parsed);
    fail(spot, parsed.error().message);
    return {};
  }

  void expectBalanced(const Spot& spot, const std::string& query) {
    if (const std::string why = imbalanceOf(query); !why.empty())
      fail(spot, "is not PromQL: " + why);
  }

  Template query(const Spot& spot) {
    Template parsed = templateAt(
        spot, true, {"Series", "LabelMatchers", "LabelValuesByName", "GroupBy", "GroupBySlice"});
    expectBalanced(spot, parsed.render(Json()));
    return parsed;
  }

  ResourceLabels resources(const Spot& spot) {
    expectFields(spot, {"template", "overrides", "namespaced"});
    ResourceLabels labels;
    labels.labelTemplate = templateAt(member(spot, "template"), false, {"Group", "Resource"});
    const Spot overrides = member(spot, "overrides");
    expectMap(overrides);
    for (const auto& entry : members(overrides.json)) {
      const std::string label(std::string_view(entry.key()));
      const Spot each = member(overrides, label);
      expectFields(each, {"group", "resource"});
      if (!promql::isLabelName(label)) fail(each, "is not the name of a Prometheus label");
      labels.overrides[label] = {text(member(each, "group")), text(member(each, "resource"), true)};
    }
    const Spot namespaced = member(spot, "namespaced");
    if (!namespaced.json.is_null() && !namespaced.json.is_bool()) {
      fail(namespaced, "must be true or false");
    }
    labels.namespaced = namespaced.json.is_null() || isTrue(namespaced.json);
    return labels;
  }

  void readName(const Spot& spot, Rule& made) {
    expectFields(spot, {"matches", "as"});
    made.nameMatches = pattern(member(spot, "matches"));
    made.nameAs = text(member(spot, "as"));
    if (!made.nameAs.empty()) return;
    const int groups = made.nameMatches->NumberOfCapturingGroups();
    if (groups > 1) fail(member(spot, "as"), "is required when `matches` has several groups");
    made.nameAs = groups == 1 ? "$1" : "$0";
  }

  Rule rule(const Spot& spot) {
    expectFields(spot, {"seriesQuery", "seriesFilters", "resources", "name", "metricsQuery"});
    Rule made;
    made.seriesQuery = text(member(spot, "seriesQuery"), true);
    expectBalanced(member(spot, "seriesQuery"), made.seriesQuery);
    for (const Spot& filter : list(member(spot, "seriesFilters"))) {
      expectFields(filter, {"is", "isNot"});
      const bool wanted = !text(member(filter, "is")).empty();
      if (wanted != text(member(filter, "isNot")).empty()) fail(filter, "needs either is or isNot");
      (wanted ? made.wanted : made.unwanted)
          .push_back(pattern(member(filter, wanted ? "is" : "isNot")));
    }
    made.resources = resources(member(spot, "resources"));
    readName(member(spot, "name"), made);
    made.metricsQuery = query(member(spot, "metricsQuery"));
    return made;
  }

  UsageRule usageRule(const Spot& spot) {
    expectFields(spot, {"containerQuery", "nodeQuery", "resources", "containerLabel"});
    return {query(member(spot, "containerQuery")), query(member(spot, "nodeQuery")),
            resources(member(spot, "resources")), text(member(spot, "containerLabel"), true)};
  }

  UsageRules usageRules(const Spot& spot) {
    expectFields(spot, {"cpu", "memory", "window"});
    UsageRules usage{usageRule(member(spot, "cpu")), usageRule(member(spot, "memory"))};
    const std::string given = text(member(spot, "window"));
    if (const auto window = parseDuration(given.empty() ? "0" : given)) {
      usage.window = *window;
    } else {
      fail(member(spot, "window"), "must be a duration such as 3m");
    }
    return usage;
  }

  const YamlDocument& document_;
  std::string_view fileName_;
  std::optional<Error> fault_;
};

}  // namespace

Result<Rules> readRules(std::string_view text, std::string_view fileName) {
  const auto documents = parseYaml(text, true);
  if (!documents) return Error{fmt::format("{}, {}", fileName, documents.error().message)};
  if (documents->empty()) return Rules();
  if (documents->size() > 1) return Error{fmt::format("{} must hold one YAML document", fileName)};
  return RulesReader(documents->front(), fileName).read();
}

}  // namespace muster::rules
