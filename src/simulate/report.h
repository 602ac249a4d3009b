#pragma once

#include "base/json.h"
#include "simulate/results.h"
#include "simulate/trace.h"

// The results of one run, or of two side by side.
namespace muster::simulate {

using Table = std::vector<std::vector<std::string>>;

// The headings, a row for each ClusterQueue, and the total. Where two runs differ, a cell has both
// values with the arrow between them.
Table tableOf(const std::vector<Run>& runs, bool wide, std::string_view arrow);
// What the table leaves unsaid, in sentences.
std::vector<std::string> remarksOn(const Run& run);
Json documentOf(const Trace& trace, const std::vector<Run>& runs, bool withStarts);
// One page that loads nothing and has no script.
std::string pageOf(const Trace& trace, const std::vector<Run>& runs);

// 45s, 12m, 3.3h or 2.5d.
std::string formatSpan(double seconds);

}  // namespace muster::simulate
