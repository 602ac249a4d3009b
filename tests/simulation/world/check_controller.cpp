#include "tests/simulation/world/check_controller.h"

namespace muster::simulation {
namespace {

const Json& checkOf(const Object& workload) {
  return itemWith(workload.status("admissionChecks"), "name", kCheckName);
}

bool isReservedWithCheck(const Object& workload, std::string_view state) {
  return asText(at(checkOf(workload), "state")) == state &&
         hasCondition(workload.json, "QuotaReserved") && !hasCondition(workload.json, "Evicted") &&
         !hasCondition(workload.json, "Finished");
}

}  // namespace

CheckController::CheckController(World& world)
    : world_(world),
      queue_(world, [this](const Object& workload) { sync(workload); }),
      applies_(world.timeline.chance(0.5)) {
  world.server.onChange([this](const Change& change) {
    if (change.after->is(api::kWorkloads) && isReservedWithCheck(*change.after, "Pending")) {
      const Duration delay = world_.timeline.between(0s, world_.mishap(0.5) ? 20s : 1s);
      world_.timeline.later(delay, [this, uid = change.after->meta.uid] { queue_.add(uid); });
    }
  });
}

void CheckController::sync(const Object& workload) {
  if (!isReservedWithCheck(workload, "Pending")) return;
  answer(workload,
         world_.mishap(0.25) ? world_.timeline.pick({"Retry", "Retry", "Rejected"}) : "Ready");
}

void CheckController::changeItsMind() {
  std::vector<ObjectPtr> approved = world_.server.all(api::kWorkloads);
  std::erase_if(approved, [](const ObjectPtr& one) { return !isReservedWithCheck(*one, "Ready"); });
  if (const ObjectPtr workload = world_.timeline.pick(approved)) {
    answer(*workload, world_.timeline.pick({"Retry", "Rejected"}));
  }
}

void CheckController::answer(const Object& workload, std::string_view state) {
  Json check = JsonObject{{"name", kCheckName},
                          {"state", state},
                          {"message", "decided"},
                          {"lastTransitionTime", formatTime(world_.timeline.now())}};
  if (state == "Retry") ensure(check, "requeueAfterSeconds") = world_.timeline.between(0, 15);
  // No Node has such a label.
  if (state == "Ready" && !world_.racks && world_.timeline.chance(0.5)) {
    Json update = JsonObject{{"name", "main"}};
    ensure(update, "nodeSelector", "example.com/booking") = std::to_string(workload.revision);
    append(ensure(check, "podSetUpdates"), std::move(update));
  }
  Json body = named(workload.meta.key);
  append(ensure(body, "status", "admissionChecks"), std::move(check));
  world_.server.handle({.verb = applies_ ? kube::Verb::Apply : kube::Verb::MergePatch,
                        .resource = api::kWorkloads,
                        .key = workload.meta.key,
                        .subresource = "status",
                        .body = muster::serialize(body),
                        .fieldManager = kCheckController},
                       kCheckController);
}

}  // namespace muster::simulation
