#pragma once

#include <string>
#include <string_view>

#include "promql/text.h"

namespace muster::promql {

// Adds `matchers` to every selector of a query. With a positive `maxAge`, a selector of current
// values also leaves out the series whose last sample is older: Prometheus itself would repeat that
// sample for five minutes. What is not valid PromQL stays invalid.
std::string narrow(std::string_view query, const Matchers& matchers, Duration maxAge = {});

}  // namespace muster::promql
