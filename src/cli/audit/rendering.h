#pragma once

#include <set>
#include <string>

#include "cli/audit/commands.h"
#include "insight/audit/report.h"
#include "survey/steps.h"

namespace muster::cli {

// A report, and which parts of it to print.
struct Shown {
  const insight::Report& report;
  const insight::Evidence& evidence;
  // Empty means all.
  const std::set<View>& views;
  // Empty for all namespaces.
  const std::string& ns;
  const std::vector<std::string>& warnings;

  bool has(View view) const { return views.empty() || views.contains(view); }
  bool has(const insight::Verdict& verdict) const;
  bool hasWorkloads() const;
};

// The section that a Workload stands in when the whole audit is shown.
View viewOf(insight::State state);

void printTables(const Shown& shown, bool wide);
Json workloadJson(const insight::Verdict& verdict, const insight::Evidence& evidence);
Json queueJson(const Key& key, const insight::QueueReport& queue);
// `format` is "json" or "yaml".
void printDocument(const Shown& shown, std::string_view format);
// A file of CSV holds one table.
bool fitsCsv(const std::set<View>& views);
void printCsv(const Shown& shown);

using survey::devicesJson;

}  // namespace muster::cli
