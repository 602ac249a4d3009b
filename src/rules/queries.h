#pragma once

#include <string>
#include <vector>

#include "base/selector.h"
#include "rules/naming.h"

namespace muster::rules {

// What a request asks of a rule.
struct Asked {
  Source source;
  std::string ns;
  // Of the objects. An external metric has none.
  std::vector<std::string> names;
  LabelSelector seriesSelector;
  // Grouped by as well.
  std::string containerLabel;
};

// Fills in a rule's template, once for each batch of names, so that no query is too long for a
// proxy. A template can put values inside its own quotes, so text that is not a plain name is
// refused.
Result<std::vector<std::string>> queriesFor(const Template& query, const Asked& asked);

}  // namespace muster::rules
