#include "promql/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace muster::promql {
namespace {

bool isIdentifier(std::string_view text, std::string_view alsoAllowed) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, [&](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                  alsoAllowed.find(c) != std::string_view::npos;
         });
}

Result<Matcher> matcherOf(const Requirement& requirement) {
  if (!isLabelName(requirement.key) || requirement.key.starts_with("__")) {
    return Error{fmt::format("{} cannot be the label of a series", quote(requirement.key))};
  }
  if (requirement.op == "Exists") return Matcher{requirement.key, "!=", ""};
  if (requirement.op == "DoesNotExist") return Matcher{requirement.key, "=", ""};
  Matcher matcher = oneOf(requirement.key, requirement.values);
  if (requirement.op == "In") return matcher;
  if (requirement.op != "NotIn") return Error{"series cannot be selected with < or >"};
  matcher.op = matcher.op == "=" ? "!=" : "!~";
  return matcher;
}

}  // namespace

bool isLabelName(std::string_view text) {
  return isIdentifier(text, "_");
}

bool isMetricName(std::string_view text) {
  return isIdentifier(text, "_:");
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      quoted += fmt::format("\\x{:02x}", c);
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string escapeRegex(std::string_view text) {
  constexpr std::string_view kSpecial = R"(\.+*?()|[]{}^$)";
  std::string escaped;
  for (const char c : text) {
    if (kSpecial.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string anyOf(std::span<const std::string> texts) {
  std::string expression;
  for (const std::string& text : texts) {
    if (&text != &texts.front()) expression += '|';
    expression += escapeRegex(text);
  }
  return expression;
}

std::string durationText(Duration duration) {
  const auto count =
      std::max<std::int64_t>(std::chrono::ceil<std::chrono::milliseconds>(duration).count(), 1);
  return count % 1000 == 0 ? fmt::format("{}s", count / 1000) : fmt::format("{}ms", count);
}

Matcher oneOf(std::string label, std::span<const std::string> values) {
  if (values.size() == 1) return {std::move(label), "=", values.front()};
  return {std::move(label), "=~", anyOf(values)};
}

Result<Matchers> matchersOf(const LabelSelector& selector) {
  std::vector<Requirement> requirements;
  for (const auto& [key, value] : selector.matchLabels)
    requirements.push_back({key, "In", {value}});
  requirements.insert(requirements.end(), selector.matchExpressions.begin(),
                      selector.matchExpressions.end());
  Matchers matchers;
  for (const Requirement& requirement : requirements) {
    auto matcher = matcherOf(requirement);
    if (!matcher) return matcher.error();
    matchers.push_back(*std::move(matcher));
  }
  return matchers;
}

std::string join(const Matchers& matchers) {
  std::string text;
  for (const Matcher& matcher : matchers) {
    if (!text.empty()) text += ',';
    text += matcher.label + matcher.op + quote(matcher.value);
  }
  return text;
}

}  // namespace muster::promql
