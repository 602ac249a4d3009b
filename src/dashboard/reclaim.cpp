#include "dashboard/reclaim.h"

#include <fmt/core.h>

#include "dashboard/gate.h"
#include "survey/installation.h"
#include "survey/steps.h"

namespace muster::dashboard {
namespace {

insight::ReclaimOptions optionsIn(const Json& order) {
  return {.idle = isTrue(at(order, "idle")), .force = isTrue(at(order, "force"))};
}

// The leader would carry out none of it.
std::optional<std::string> haltedBy(kube::Session& session) {
  const auto pause = survey::knownPause(session);
  if (!pause) return std::nullopt;
  return fmt::format("nothing can be reclaimed while muster is {}. Run `muster pause off` first",
                     api::describe(*pause));
}

std::optional<insight::Remedy> confirmedRemedy(const Json& step, const std::string& ns) {
  using enum insight::Remedy::Action;
  insight::Remedy remedy{.workload = {ns, std::string(asText(at(step, "name")))},
                         .uid = {std::string(asText(at(step, "uid")))}};
  for (const insight::Remedy::Action action : {None, Deactivate, Delete}) {
    remedy.action = action;
    if (asText(at(step, "action")) == nameOf(action) && !remedy.uid.empty()) return remedy;
  }
  return std::nullopt;
}

}  // namespace

net::ServerResponse planReclaim(const survey::AuditSetup& setup, const Json& order) {
  const insight::ReclaimOptions options = optionsIn(order);
  if (options.idle && !setup.prometheus) return refusal(400, "idle GPUs need a Prometheus");
  survey::ClusterSurveyor surveyor(*setup.session, setup.accelerators);
  const auto read = survey::surveyForPlan(surveyor, setup, options.idle);
  if (!read) return refusal(502, read.error().message);
  const insight::Evidence& evidence = read->evidence;
  std::vector<survey::PlanStep> plan;
  const insight::Report report = insight::audit(evidence, setup.accelerators, setup.tolerances);
  for (const insight::Verdict& verdict : report.workloads) {
    if (deservesMention(verdict, evidence)) plan.push_back({remedyFor(verdict, evidence, options)});
  }
  Json answer = planJson(plan, false);
  JsonArray warnings(read->warnings.begin(), read->warnings.end());
  if (const auto halted = haltedBy(*setup.session)) warnings.emplace_back(*halted);
  ensure(answer, "warnings") = std::move(warnings);
  return {.body = serialize(answer)};
}

net::ServerResponse carryOutReclaim(const survey::AuditSetup& setup, const Json& order) {
  const insight::ReclaimOptions options = optionsIn(order);
  if (options.idle && !setup.prometheus) return refusal(400, "idle GPUs need a Prometheus");
  std::vector<survey::PlanStep> plan;
  for (const Json& step : items(at(order, "steps"))) {
    auto remedy = confirmedRemedy(step, setup.ns);
    if (!remedy) return refusal(400, "each step needs the uid and the action of a plan's step");
    plan.push_back({*std::move(remedy)});
  }
  if (plan.empty() || setup.ns.empty()) return refusal(400, "give a namespace and its steps");
  if (const auto halted = haltedBy(*setup.session)) return refusal(409, *halted);
  survey::ClusterSurveyor surveyor(*setup.session, setup.accelerators);
  const auto read = surveyor.survey(setup.ns);
  if (!read) return refusal(502, read.error().message);
  survey::Reclaimer reclaimer(setup, surveyor, read->evidence, options);
  for (survey::PlanStep& step : plan) step.done = reclaimer.carryOut(step.remedy);
  return {.body = serialize(planJson(plan, true))};
}

}  // namespace muster::dashboard
