#include "tests/simulation/world/job_controller.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::simulation {
namespace {

constexpr const char* kJobController = "job-ctrl";

}  // namespace

JobController::JobController(World& world)
    : world_(world), queue_(world, [this](const Object& job) { sync(job); }) {
  world.server.onChange([this](const Change& change) {
    const Object& object = *change.after;
    if (object.is(api::kJobs) && change.user != kJobController) queue_.add(object.meta.uid);
    if (object.is(api::kPods) && object.meta.controller() != nullptr) {
      queue_.add(object.meta.controller()->uid);
    }
  });
}

JobController::Pods JobController::podsOf(const Object& job) const {
  Pods pods;
  for (const ObjectPtr& pod : world_.server.dependentsOf(job.meta.uid)) {
    if (!pod->is(api::kPods)) continue;
    if (isTerminal(*pod)) {
      const bool succeeded = asText(pod->status("phase")) == "Succeeded";
      pods.succeeded += succeeded ? 1 : 0;
      pods.failed |= !succeeded && !pod->deleting();
    } else if (pod->deleting()) {
      ++pods.terminating;
    } else {
      pods.active.push_back(pod);
      pods.ready += hasCondition(pod->json, "Ready") ? 1 : 0;
    }
  }
  return pods;
}

void JobController::sync(const Object& job) {
  if (hasEnded(job) || job.deleting() || creating_.contains(job.meta.uid)) return;
  const Pods pods = podsOf(job);
  const std::int64_t remaining = numberIn(job.spec("completions")) - pods.succeeded;
  const std::int64_t wanted =
      isTrue(job.spec("suspend")) || pods.failed
          ? 0
          : std::clamp<std::int64_t>(remaining, 0, numberIn(job.spec("parallelism")));
  if (std::ssize(pods.active) < wanted) return createPods(job, wanted - std::ssize(pods.active));
  for (auto pod = pods.active.begin() + wanted; pod != pods.active.end(); ++pod) {
    world_.server.remove(**pod, kJobController);
  }
  const Pods left = podsOf(job);
  world_.server.editStatus(job, kJobController, [&](Json& status) { report(job, left, status); });
}

void JobController::createPods(const Object& job, std::int64_t count) {
  Json pod = job.spec("template");
  ensure(pod, "metadata", "namespace") = job.meta.key.ns;
  append(ensure(pod, "metadata", "ownerReferences"), referenceTo(job));
  creating_.insert(job.meta.uid);
  const Duration delay = world_.timeline.between(1ms, world_.mishap(0.05) ? 2s : 20ms);
  world_.timeline.later(delay, [=, this, meta = job.meta]() mutable {
    for (std::int64_t made = 0; made < count; ++made) {
      ensure(pod, "metadata", "name") = fmt::format("{}-p{}", meta.key.name, ++podsMade_);
      world_.server.create(api::kPods, pod, kJobController);
    }
    creating_.erase(meta.uid);
    queue_.add(meta.uid);
  });
}

void JobController::report(const Object& job, const Pods& pods, Json& status) const {
  ensure(status, "active") = pods.active.size();
  ensure(status, "ready") = pods.ready;
  ensure(status, "terminating") = pods.terminating;
  ensure(status, "succeeded") = pods.succeeded;
  const bool suspended = isTrue(job.spec("suspend"));
  if (!suspended && at(status, "startTime").is_null()) {
    ensure(status, "startTime") = formatTime(world_.timeline.now());
  }
  setCondition(status, "Suspended", suspended);
  if (pods.failed) {
    setCondition(status, "Failed", true);
  } else if (pods.succeeded >= numberIn(job.spec("completions"))) {
    setCondition(status, "Complete", true);
  }
}

void JobController::setCondition(Json& status, std::string_view type, bool holds) const {
  JsonArray conditions;
  for (const Json& other : items(at(status, "conditions"))) {
    if (asText(at(other, "type")) != type) conditions.push_back(other);
  }
  conditions.push_back(JsonObject{{"type", type}, {"status", holds ? "True" : "False"}});
  ensure(status, "conditions") = std::move(conditions);
}

}  // namespace muster::simulation
