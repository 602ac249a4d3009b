#include <fmt/format.h>

#include <algorithm>

#include "cli/audit/dumps.h"
#include "cli/audit/rendering.h"
#include "cli/audit/setup.h"

namespace muster::cli {
namespace {

// Returns whether Prometheus answered.
bool addTelemetry(const AuditSetup& setup, Survey& survey) {
  auto activity = readActivity(setup);
  auto faults = activity ? readFaults(setup) : activity.error();
  if (!faults) {
    survey.warnings.push_back(faults.error().message + ". Idle and sick GPUs are not looked for");
    return false;
  }
  survey.evidence.activity = *std::move(activity);
  survey.evidence.faults = *std::move(faults);
  return true;
}

void addProblems(Survey& survey) {
  constexpr std::size_t kMostTold = 5;
  const std::vector<std::string>& problems = survey.evidence.problems;
  const std::size_t told = std::min(problems.size(), kMostTold);
  std::copy_n(problems.begin(), told, std::back_inserter(survey.warnings));
  if (told < problems.size())
    survey.warnings.push_back(fmt::format("and {} more like these", problems.size() - told));
}

// `measured` is false if a Prometheus was asked in vain.
Outcome conclude(const Shown& shown, const AuditArguments& arguments, const AuditSetup& setup,
                 bool measured) {
  const std::vector<insight::Verdict>& verdicts = shown.report.workloads;
  const auto findings = std::ranges::count_if(verdicts, insight::isWaste, &insight::Verdict::state);
  if (arguments.strict && findings > 0) {
    return {ExitCode::Findings,
            fmt::format("{} of the Workloads waste GPU quota; `muster reclaim` shows what to do",
                        findings)};
  }
  const bool undecided =
      std::ranges::count(verdicts, insight::State::Unknown, &insight::Verdict::state) > 0;
  const bool readFailed =
      (setup.session && !shown.evidence.has(api::kPods)) || (!measured && setup.prometheusNamed);
  if (readFailed || (arguments.strict && (undecided || !measured))) {
    return failed({"the audit is incomplete; the warnings and the evidence say what is missing"});
  }
  return {};
}

Outcome runAudit(const AuditArguments& arguments, const AuditSetup& setup) {
  const auto asOf = parseTime(arguments.asOf);
  if (!asOf && !arguments.asOf.empty()) return badInput({"--as-of: " + asOf.error().message});
  if (arguments.views.contains(View::Idle) && !setup.prometheus) {
    return badInput({"--idle needs a live cluster, and --prometheus-url or --prometheus-service"});
  }
  auto survey = setup.session ? ClusterSurveyor(*setup.session, setup.accelerators).survey(setup.ns)
                              : readDumps(arguments.files, setup.ns, setup.accelerators);
  if (!survey) return setup.session ? failed(survey.error()) : badInput(survey.error());
  if (asOf) survey->evidence.now = *asOf;
  survey->warnings.insert(survey->warnings.begin(), setup.warnings.begin(), setup.warnings.end());
  const bool measured = !setup.prometheus || addTelemetry(setup, *survey);
  addProblems(*survey);
  printWarnings(survey->warnings);

  const insight::Report report =
      insight::audit(survey->evidence, setup.accelerators, setup.tolerances);
  const Shown shown{report, survey->evidence, arguments.views, setup.ns, survey->warnings};
  if (arguments.output == "json" || arguments.output == "yaml") {
    printDocument(shown, arguments.output);
  } else if (arguments.output == "csv") {
    printCsv(shown);
  } else {
    printTables(shown, arguments.output == "wide");
  }
  return conclude(shown, arguments, setup, measured);
}

}  // namespace

Outcome auditCommand(const AuditArguments& arguments) {
  if (arguments.output == "csv" && !fitsCsv(arguments.views)) {
    return badInput(
        {"CSV holds one table, so --nodes, --unqueued, --queues and --totals each go alone"});
  }
  return withAuditSetup(arguments, runAudit);
}

}  // namespace muster::cli
