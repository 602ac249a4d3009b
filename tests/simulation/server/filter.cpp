#include "tests/simulation/server/filter.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace muster::simulation {
namespace {

std::vector<std::string> splitAt(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Requirement readTerm(const std::string& term) {
  if (term.find('(') != std::string::npos) throw std::logic_error("not modelled: " + term);
  if (term.starts_with('!')) return {term.substr(1), "DoesNotExist"};
  const std::size_t sign = term.find_first_of("!=");
  if (sign == std::string::npos) return {term, "Exists"};
  const std::string value = term.substr(term.rfind('=') + 1);
  return {term.substr(0, sign), term[sign] == '!' ? "NotIn" : "In", {value}};
}

std::vector<Requirement> readTerms(const std::string& selector) {
  std::vector<Requirement> terms;
  for (const std::string& term : splitAt(',', selector)) terms.push_back(readTerm(term));
  return terms;
}

std::string fieldAt(const Json& object, std::string_view path) {
  const std::size_t dot = path.find('.');
  if (dot == std::string_view::npos) return std::string(asText(at(object, path)));
  return fieldAt(at(object, path.substr(0, dot)), path.substr(dot + 1));
}

std::string eventLine(const std::string& type, const std::string& object) {
  return R"({"type":")" + type + R"(","object":)" + object + "}";
}

}  // namespace

Filter::Filter(const kube::Request& request)
    : plural_(request.resource.plural),
      ns_(request.key.ns),
      labels_{.matchExpressions = readTerms(request.labelSelector)},
      fields_(readTerms(request.fieldSelector)) {}

bool Filter::matches(const Object& object) const {
  return object.resource.plural == plural_ && (ns_.empty() || object.meta.key.ns == ns_) &&
         labels_.matches(object.meta.labels) &&
         std::all_of(fields_.begin(), fields_.end(), [&](const Requirement& term) {
           return term.matches({{term.key, fieldAt(object.json, term.key)}});
         });
}

std::string Filter::eventFor(const Change& change) const {
  const bool was = change.before && matches(*change.before);
  const bool is = !change.removed && matches(*change.after);
  if (is) return eventLine(was ? "MODIFIED" : "ADDED", change.after->text);
  if (!was) return "";
  // An object that leaves the selection is shown as it last matched.
  Json last = change.before->json;
  ensure(last, "metadata", "resourceVersion") = change.after->meta.resourceVersion.text();
  return eventLine("DELETED", muster::serialize(last));
}

}  // namespace muster::simulation
