#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace muster {

// One expression of a label selector or a node selector term.
struct Requirement {
  std::string key;
  // In, NotIn, Exists, DoesNotExist, Gt or Lt. Any other matches nothing.
  std::string op;
  std::vector<std::string> values;

  bool matches(const StringMap& labels) const;
  bool operator==(const Requirement&) const = default;
};

// An empty selector matches everything. Hold an absent one, which matches nothing, in an optional.
struct LabelSelector {
  StringMap matchLabels;
  std::vector<Requirement> matchExpressions;

  bool matches(const StringMap& labels) const;
  bool operator==(const LabelSelector&) const = default;
};

}  // namespace muster
