#include "survey/steps.h"

namespace muster::survey {

Result<Survey> surveyForPlan(ClusterSurveyor& surveyor, const AuditSetup& setup, bool idle) {
  auto survey = surveyor.survey(setup.ns);
  if (!survey) return survey;
  if (!survey->evidence.has(api::kPods)) return Error{survey->warnings.front()};
  if (!setup.prometheus) return survey;
  auto activity = readActivity(setup);
  if (activity) {
    survey->evidence.activity = *std::move(activity);
  } else if (idle) {
    return activity.error();
  }
  return survey;
}

insight::Devices freedBy(const std::vector<PlanStep>& plan) {
  insight::Devices freed;
  for (const PlanStep& step : plan)
    insight::add(freed, step.done ? step.done->freed : step.remedy.frees);
  return freed;
}

Json planJson(const std::vector<PlanStep>& plan, bool carriedOut) {
  JsonArray steps;
  for (const PlanStep& step : plan) {
    const insight::Remedy& remedy = step.remedy;
    JsonArray pods;
    for (const insight::Remedy::Pod& pod : remedy.pods) pods.emplace_back(pod.name);
    steps.push_back(JsonObject{
        {"namespace", remedy.workload.ns},
        {"name", remedy.workload.name},
        {"uid", remedy.uid.text},
        {"owner", remedy.owner},
        {"state", remedy.state == insight::State::Unknown ? Json() : Json(nameOf(remedy.state))},
        {"evidence", remedy.evidence},
        {"action", nameOf(remedy.action)},
        {"deletePods", pods},
        {"frees", devicesJson(remedy.frees)},
        {"remark", remedy.remark},
        {"result", step.done ? Json(step.result()) : Json()},
        {"message", step.done ? step.done->message : ""}});
  }
  return JsonObject{
      {"dryRun", !carriedOut}, {"steps", steps}, {"frees", devicesJson(freedBy(plan))}};
}

Json devicesJson(const insight::Devices& devices) {
  JsonObject object;
  for (const auto& [resource, count] : devices) object[resource] = count;
  return object;
}

Json orNull(const std::optional<std::int64_t>& number) {
  return number ? Json(*number) : Json();
}

Json totalJson(const insight::Total& total) {
  return JsonObject{{"healthy", orNull(total.allocatable)},
                    {"quota", orNull(total.quota)},
                    {"held", total.held},
                    {"running", orNull(total.running)},
                    {"busy", orNull(total.busy)},
                    {"waiting", total.waiting}};
}

}  // namespace muster::survey
