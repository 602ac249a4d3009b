#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/selector.h"
#include "base/time.h"

// Writes the parts of a query, so that no value can end the string that holds it.
namespace muster::promql {

bool isLabelName(std::string_view text);
bool isMetricName(std::string_view text);

// A string literal, with its quotes.
std::string quote(std::string_view text);
// A regular expression that matches just this text.
std::string escapeRegex(std::string_view text);
// A regular expression that matches just these texts.
std::string anyOf(std::span<const std::string> texts);
// For a range or an offset. At least a millisecond.
std::string durationText(Duration duration);

struct Matcher {
  // It must satisfy isLabelName().
  std::string label;
  // =, !=, =~ or !~
  std::string op;
  std::string value;
};

using Matchers = std::vector<Matcher>;

// Matches a label against one or more exact values.
Matcher oneOf(std::string label, std::span<const std::string> values);
// A label selector's meaning for series. Fails for a key that no series can have, and for Gt and
// Lt.
Result<Matchers> matchersOf(const LabelSelector& selector);
// Separated by commas, without braces.
std::string join(const Matchers& matchers);

}  // namespace muster::promql
