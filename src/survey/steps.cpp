#include "survey/steps.h"

namespace muster::survey {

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

}  // namespace muster::survey
