#include "endpoints/metrics_api/request.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "api/metrics_groups.h"
#include "base/names.h"

namespace muster::endpoints::hpa {
namespace {

using Parts = std::span<const std::string_view>;

std::optional<Requirement> parseRequirement(const std::string& text) {
  static const RE2 kPresence(R"(\s*(!?)\s*([^\s!=<>()]+)\s*)");
  static const RE2 kComparison(R"(\s*([^\s!=<>()]+)\s*(==|=|!=|<|>)\s*(\S*)\s*)");
  static const RE2 kMembership(R"re(\s*(\S+)\s+(in|notin)\s*\((.*)\)\s*)re");
  std::string key;
  std::string op;
  std::string values;
  if (RE2::FullMatch(text, kPresence, &op, &key)) {
    return Requirement{key, op.empty() ? "Exists" : "DoesNotExist"};
  }
  if (!RE2::FullMatch(text, kComparison, &key, &op, &values) &&
      !RE2::FullMatch(text, kMembership, &key, &op, &values)) {
    return std::nullopt;
  }
  Requirement requirement{key, op == "!=" || op == "notin" ? "NotIn" : "In"};
  if (op == "<" || op == ">") requirement.op = op == "<" ? "Lt" : "Gt";
  for (const std::string_view value : splitList(values)) requirement.values.emplace_back(value);
  if (requirement.values.empty()) requirement.values.emplace_back();
  return requirement;
}

bool readCustomRoute(Parts rest, Request& request) {
  const bool ofNamespace = rest.size() == 2 && rest[0] == "metrics" && !request.ns.empty();
  if (!ofNamespace && rest.size() != 3) return false;
  request.reading.resource = request.resource = rest[0];
  request.reading.key.name = request.name = rest[1];
  request.metric = rest.back();
  if (ofNamespace) {
    request.resource = "namespaces";
    request.name = std::exchange(request.ns, {});
  } else {
    request.reading.subresource = request.metric;
  }
  return true;
}

bool readExternalRoute(Parts rest, Request& request) {
  if (rest.size() != 1 || request.ns.empty()) return false;
  request.reading.resource = request.metric = rest[0];
  request.reading.verb = "list";
  return true;
}

bool readUsageRoute(Parts rest, Request& request) {
  if (rest.empty() || rest.size() > 2) return false;
  request.reading.resource = request.resource = rest[0];
  if (rest.size() == 2) {
    request.reading.key.name = request.name = rest[1];
    if (request.name == kEveryObject) return false;
  } else {
    request.name = kEveryObject;
    request.reading.verb = "list";
  }
  if (rest[0] == "nodes") return request.ns.empty();
  return rest[0] == "pods" && (rest.size() == 1 || !request.ns.empty());
}

Result<LabelSelector> parseFields(std::string_view text) {
  LabelSelector selector;
  for (const std::string_view part : splitList(text)) {
    const auto requirement = parseRequirement(std::string(part));
    if (!requirement || requirement->values.size() != 1 ||
        (requirement->key != "metadata.name" && requirement->key != "metadata.namespace")) {
      return Error{"a field selector can compare only metadata.name and metadata.namespace"};
    }
    selector.matchExpressions.push_back(*requirement);
  }
  return selector;
}

}  // namespace

Result<LabelSelector> parseSelector(std::string_view text) {
  static const RE2 kTerm(R"re(((?:[^,(]|\([^)]*\))*)(,?))re");
  LabelSelector selector;
  if (net::trimmed(text).empty()) return selector;
  re2::StringPiece rest(text.data(), text.size());
  std::string term;
  for (std::string comma = ","; !comma.empty() && RE2::Consume(&rest, kTerm, &term, &comma);) {
    const auto requirement = parseRequirement(term);
    if (!requirement || (comma.empty() && !rest.empty()) || !isQualifiedName(requirement->key) ||
        !std::ranges::all_of(requirement->values, isLabelValue)) {
      return Error{"a label selector is malformed; give one such as app=web,tier in (a,b)"};
    }
    selector.matchExpressions.push_back(*requirement);
  }
  return selector;
}

std::optional<Request> readRoute(api::MetricsGroup group,
                                 const std::vector<std::string_view>& parts) {
  Request request{.group = group, .version = std::string(parts.front())};
  Parts rest = Parts(parts).subspan(1);
  // namespaces/NAME/METRIC is about the namespace as an object.
  const std::size_t shortest = group == api::MetricsGroup::Custom ? 4 : 3;
  if (rest.size() >= shortest && rest[0] == "namespaces") {
    if (!isDnsLabel(rest[1])) return std::nullopt;
    request.ns = rest[1];
    rest = rest.subspan(2);
  }
  request.reading = {.group = api::nameOf(group), .version = request.version, .key = {request.ns}};
  bool found = false;
  switch (group) {
    case api::MetricsGroup::Custom: found = readCustomRoute(rest, request); break;
    case api::MetricsGroup::External: found = readExternalRoute(rest, request); break;
    case api::MetricsGroup::Resource: found = readUsageRoute(rest, request); break;
  }
  return found ? std::optional(std::move(request)) : std::nullopt;
}

Result<> readSelectors(const StringMap& query, Request& request) {
  const bool external = request.group == api::MetricsGroup::External;
  request.objectsText = external ? std::string_view() : lookup(query, "labelSelector");
  auto objects = parseSelector(request.objectsText);
  auto series = parseSelector(lookup(query, external ? "labelSelector" : "metricLabelSelector"));
  auto fields = parseFields(lookup(query, "fieldSelector"));
  for (const auto* parsed : {&objects, &series, &fields}) {
    if (!*parsed) return parsed->error();
  }
  request.objects = *std::move(objects);
  request.series = *std::move(series);
  request.fields = *std::move(fields);
  return {};
}

}  // namespace muster::endpoints::hpa
