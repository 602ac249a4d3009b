#include "base/selector.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/scan.h"

namespace muster {
namespace {

std::optional<std::int64_t> labelAsInteger(std::string_view text) {
  if (text.size() > 1 && isDigit(text[1])) takePrefix(text, "+");
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace

bool Requirement::matches(const StringMap& labels) const {
  const auto label = labels.find(key);
  if (label == labels.end()) return op == "NotIn" || op == "DoesNotExist";
  if (op == "Exists") return true;
  if (op == "In" || op == "NotIn") {
    const bool listed = std::find(values.begin(), values.end(), label->second) != values.end();
    return listed == (op == "In");
  }
  if ((op != "Gt" && op != "Lt") || values.size() != 1) return false;
  const auto actual = labelAsInteger(label->second);
  const auto bound = labelAsInteger(values.front());
  return actual && bound && (op == "Gt" ? *actual > *bound : *actual < *bound);
}

bool LabelSelector::matches(const StringMap& labels) const {
  const auto hasLabel = [&](const auto& wanted) {
    const auto label = labels.find(wanted.first);
    return label != labels.end() && label->second == wanted.second;
  };
  return std::all_of(matchLabels.begin(), matchLabels.end(), hasLabel) &&
         std::all_of(matchExpressions.begin(), matchExpressions.end(),
                     [&](const Requirement& expression) { return expression.matches(labels); });
}

}  // namespace muster
