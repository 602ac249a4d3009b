#include "rules/naming.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "gpu/attribution.h"

namespace muster::rules {
namespace {

std::string lowered(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string templatedLabel(const ResourceLabels& labels, const api::Resource& kind) {
  std::string group = kind.group;
  std::ranges::replace(group, '.', '_');
  std::ranges::replace(group, '-', '_');
  std::string label =
      labels.labelTemplate.render(JsonObject{{"Group", group}, {"Resource", lowered(kind.kind)}});
  return promql::isLabelName(label) ? label : "";
}

// As in Go: $1, ${1}, $name, ${name} and $$. A group that does not exist is empty.
std::string expand(const Rule& rule, const std::vector<re2::StringPiece>& groups) {
  static const RE2 kReference(R"re(([^$]*)\$(?:\{(\w+)\}|(\w+)|\$?))re");
  const std::map<std::string, int>& named = rule.nameMatches->NamedCapturingGroups();
  std::string name;
  re2::StringPiece rest(rule.nameAs);
  for (std::string before, braced, bare;
       RE2::Consume(&rest, kReference, &before, &braced, &bare);) {
    const std::string reference = braced + bare;
    name += reference.empty() ? before + "$" : before;
    std::size_t group = groups.size();
    if (!RE2::FullMatch(reference, R"((\d+))", &group) && named.contains(reference)) {
      group = static_cast<std::size_t>(named.at(reference));
    }
    if (group < groups.size()) name += std::string(groups[group].begin(), groups[group].end());
  }
  return name + std::string(rest.begin(), rest.end());
}

// The metric that a rule makes of each series, worked out once per name.
class Namer {
 public:
  explicit Namer(const Rule& rule)
      : rule_(rule),
        meansGpus_(RE2::PartialMatch(rule.seriesQuery + rule.nameMatches->pattern(), "DCGM|gpu_")) {
  }

  // Empty if it makes none.
  std::string_view metricOf(const promql::Sample& series) {
    const std::string_view name = series.name();
    const auto [entry, isNew] = names_.try_emplace(name);
    if (isNew) entry->second = rename(std::string(name));
    const bool ofExporter = name.starts_with("DCGM_") || series.labels.contains("gpu_id");
    if (!meansGpus_ && ofExporter && entry->second == name && gpu::isGpuMetric(name)) return {};
    return entry->second;
  }

 private:
  std::string rename(const std::string& series) const {
    const auto matches = [&](const Pattern& pattern) {
      return RE2::PartialMatch(series, *pattern);
    };
    const int count = rule_.nameMatches->NumberOfCapturingGroups() + 1;
    std::vector<re2::StringPiece> groups(static_cast<std::size_t>(count));
    if (!promql::isMetricName(series) || !std::ranges::all_of(rule_.wanted, matches) ||
        std::ranges::any_of(rule_.unwanted, matches) ||
        !rule_.nameMatches->Match(series, 0, series.size(), RE2::UNANCHORED, groups.data(),
                                  count)) {
      return {};
    }
    return expand(rule_, groups);
  }

  const Rule& rule_;
  bool meansGpus_;
  std::map<std::string_view, std::string> names_;
};

}  // namespace

std::string qualifiedName(const api::Resource& kind) {
  return kind.group.empty() ? kind.plural : kind.plural + "." + kind.group;
}

const api::Resource* findKind(const Kinds& kinds, const ResourceName& name) {
  const std::string resource = lowered(name.resource);
  const auto found = std::ranges::find_if(kinds, [&](const api::Resource& kind) {
    return (name.group.empty() || kind.group == name.group) &&
           (kind.plural == resource || lowered(kind.kind) == resource);
  });
  return found == kinds.end() ? nullptr : &*found;
}

std::string labelFor(const ResourceLabels& labels, const api::Resource& kind, const Kinds& kinds) {
  for (const auto& [label, name] : labels.overrides) {
    const api::Resource* named = findKind(kinds, name);
    if (named != nullptr && *named == kind) return label;
  }
  return templatedLabel(labels, kind);
}

Sources customSources(const Rule& rule, std::span<const promql::Sample> series,
                      const Kinds& kinds) {
  std::map<std::string, const api::Resource*> kindOfLabel;
  for (const auto& [label, name] : rule.resources.overrides) {
    kindOfLabel.emplace(label, findKind(kinds, name));
  }
  for (const api::Resource& kind : kinds) {
    kindOfLabel.emplace(labelFor(rule.resources, kind, kinds), &kind);
  }
  const std::string nsLabel = labelFor(rule.resources, api::kNamespaces, kinds);
  Namer namer(rule);
  Sources sources;
  for (const promql::Sample& each : series) {
    const std::string_view metric = namer.metricOf(each);
    if (metric.empty()) continue;
    for (const auto& entry : each.labels) {
      const auto found = kindOfLabel.find(entry.first);
      if (found == kindOfLabel.end() || found->second == nullptr) continue;
      const api::Resource& kind = *found->second;
      // Without it, one namespace could read the values of another's objects of the same name.
      if (kind.namespaced && !each.labels.contains(nsLabel)) continue;
      sources[qualifiedName(kind).append("/").append(metric)] = {
          &rule, std::string(each.name()), entry.first, kind.namespaced ? nsLabel : ""};
    }
  }
  return sources;
}

Sources externalSources(const Rule& rule, std::span<const promql::Sample> series,
                        const Kinds& kinds) {
  std::string nsLabel = labelFor(rule.resources, api::kNamespaces, kinds);
  if (nsLabel.empty()) nsLabel = "namespace";
  if (!rule.resources.namespaced) nsLabel.clear();
  Namer namer(rule);
  Sources sources;
  for (const promql::Sample& each : series) {
    const std::string metric(namer.metricOf(each));
    if (!metric.empty()) sources[metric] = {&rule, std::string(each.name()), "", nsLabel};
  }
  return sources;
}

}  // namespace muster::rules
