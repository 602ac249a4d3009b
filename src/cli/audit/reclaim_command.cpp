#include <fmt/format.h>

#include <algorithm>

#include "base/scan.h"
#include "cli/audit/cells.h"
#include "cli/audit/names.h"
#include "cli/audit/rendering.h"
#include "cli/audit/setup.h"
#include "cli/output.h"
#include "cli/pause/pause.h"
#include "survey/reclaimer.h"

namespace muster::cli {
namespace {

using survey::PlanStep;
using survey::Reclaimer;

Result<std::vector<PlanStep>> planFor(const insight::Evidence& evidence, const AuditSetup& setup,
                                      const AuditArguments& arguments) {
  std::vector<PlanStep> plan;
  std::set<std::string> unmatched(arguments.names.begin(), arguments.names.end());
  const insight::Report report = insight::audit(evidence, setup.accelerators, setup.tolerances);
  for (const insight::Verdict& verdict : report.workloads) {
    bool chosen = arguments.names.empty() && deservesMention(verdict, evidence);
    for (const std::string& name : arguments.names) {
      if (!isNamed(*verdict.workload, name)) continue;
      chosen = true;
      unmatched.erase(name);
    }
    if (chosen) plan.push_back({remedyFor(verdict, evidence, arguments.reclaim)});
  }
  if (!unmatched.empty()) {
    return Error{fmt::format("{} names no GPU Workload in the namespace {}, so nothing was changed",
                             quoteExcerpt(*unmatched.begin()), setup.ns)};
  }
  // One look then serves a whole namespace.
  std::ranges::stable_sort(
      plan, {}, [](const PlanStep& step) -> const std::string& { return step.remedy.workload.ns; });
  return plan;
}

void printPlan(const std::vector<PlanStep>& plan, const std::string& ns) {
  if (plan.empty()) return fmt::print("Nothing to reclaim in {}\n", describeScope(ns));
  std::vector<Row> rows{{"NAMESPACE", "WORKLOAD", "OWNER", "STATE", "ACTION", "FREES", "WHY"}};
  for (const PlanStep& step : plan) {
    const insight::Remedy& remedy = step.remedy;
    rows.push_back(
        {remedy.workload.ns, remedy.workload.name, remedy.owner.empty() ? "-" : remedy.owner,
         nameOf(remedy.state), nameOf(remedy.action),
         remedy.frees.empty() ? "-" : insight::describe(remedy.frees),
         remedy.evidence + (remedy.remark.empty() ? "" : fmt::format(" ({})", remedy.remark))});
  }
  fmt::print("{}\n", formatTable(rows));
}

// Returns how many failed.
int carryOutPlan(std::vector<PlanStep>& plan, Reclaimer& reclaimer, std::FILE* log) {
  int failures = 0;
  for (PlanStep& step : plan) {
    if (!step.remedy.acts()) continue;
    std::fflush(stdout);
    step.done = reclaimer.carryOut(step.remedy);
    if (step.done->kind == Reclaimer::Done::Kind::Failed) ++failures;
    fmt::print(log, "{}: {}{}{}\n", step.remedy.workload.text(), step.result(),
               step.done->message.empty() ? "" : ": ", printable(step.done->message));
  }
  return failures;
}

Outcome runReclaim(const AuditArguments& arguments, const AuditSetup& setup) {
  if (arguments.reclaim.idle && !setup.prometheus)
    return badInput({"--idle needs --prometheus-url or --prometheus-service"});
  if (const auto free = arguments.yes ? checkNotPaused(*setup.session) : Result<>(); !free) {
    return failed(free.error());
  }
  ClusterSurveyor surveyor(*setup.session, setup.accelerators);
  const auto survey = survey::surveyForPlan(surveyor, setup, arguments.reclaim.idle);
  if (!survey) return failed(survey.error());
  printWarnings(setup.warnings);
  printWarnings(survey->warnings);
  auto plan = planFor(survey->evidence, setup, arguments);
  if (!plan) return failed(plan.error());

  const bool table = arguments.output == "table" || arguments.output == "wide";
  if (table) printPlan(*plan, setup.ns);
  Reclaimer reclaimer(setup, surveyor, survey->evidence, arguments.reclaim);
  const int failures = arguments.yes ? carryOutPlan(*plan, reclaimer, table ? stdout : stderr) : 0;
  const bool anyActs =
      std::ranges::any_of(*plan, [](const PlanStep& step) { return step.remedy.acts(); });
  if (!table) {
    fmt::print("{}", formatDocument(planJson(*plan, arguments.yes), arguments.output));
  } else if (anyActs) {
    const std::string freed = insight::describe(freedBy(*plan));
    fmt::print("This {} {}{}\n", arguments.yes ? "frees" : "would free",
               freed.empty() ? "no quota" : freed,
               arguments.yes ? "" : ". Nothing was changed; add --yes to do it");
  }
  if (failures > 0) return failed({fmt::format("{} of the steps failed", failures)});
  if (!arguments.names.empty() && !anyActs)
    return failed({"there is nothing to reclaim from those Workloads"});
  return {};
}

}  // namespace

Outcome reclaimCommand(const AuditArguments& arguments) {
  if (!arguments.names.empty() && arguments.allNamespaces)
    return badInput({"names go with -n NAMESPACE, not with -A"});
  return withAuditSetup(arguments, runReclaim);
}

}  // namespace muster::cli
