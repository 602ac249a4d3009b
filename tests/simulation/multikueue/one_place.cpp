#include "tests/simulation/multikueue/one_place.h"

#include <fmt/format.h>

#include "api/well_known.h"

namespace muster::simulation {
namespace {

std::string attemptIn(const Object& workload) {
  std::int64_t evictions = 0;
  for (const Json& each : items(workload.status("schedulingStats", "evictions"))) {
    evictions += numberIn(at(each, "count"));
  }
  return fmt::format("{}/{}", workload.meta.uid.text, evictions);
}

bool holdsOn(const Object& workload) {
  return hasCondition(workload.json, "QuotaReserved") && !hasCondition(workload.json, "Evicted") &&
         !hasCondition(workload.json, "Finished") && !workload.deleting();
}

bool isRunningPod(const Object& object) {
  return object.is(api::kPods) && asText(object.status("phase")) == "Running" &&
         object.meta.controller() != nullptr;
}

std::string_view clusterNamedBy(const Object& workload) {
  return asText(workload.status("clusterName"));
}

}  // namespace

void OnePlace::observeManager(const Change& change, Time now) {
  const Object& workload = *change.after;
  if (!workload.is(api::kWorkloads)) return;
  if (holdsOn(workload) && hasCondition(workload.json, "Admitted")) {
    named_.emplace(attemptIn(workload), clusterNamedBy(workload));
  } else if (change.before && holdsOn(*change.before) && !holdsOn(workload)) {
    leftAt_.emplace(attemptIn(*change.before), now);
  }
}

std::string OnePlace::judgeWorker(const Site& worker, const Change& change, Time now) {
  const Object& object = *change.after;
  if (object.is(api::kJobs) && !change.before) {
    const Run run{std::string(lookup(object.meta.annotations, api::multikueue::kOriginUid)),
                  std::string(lookup(object.meta.annotations, "muster.dev/dispatch")), now};
    runs_[{worker.name, object.meta.uid}] = run;
    const auto winner = named_.find(run.attempt);
    if (winner != named_.end() && winner->second == worker.name) return {};
    return fmt::format("{} is sent to {}, which is not its Workload's winner", object.title(),
                       worker.name);
  }
  const bool starts = change.before && isRunningPod(object) && !isRunningPod(*change.before);
  return starts ? judgeStart(worker, object, now) : "";
}

std::string OnePlace::judgeStart(const Site& worker, const Object& pod, Time now) {
  const Run& run = runs_.at({worker.name, pod.meta.controller()->uid});
  for (const Site* other : workers_) {
    if (other == &worker) continue;
    for (const ObjectPtr& rival : other->server.all(api::kPods)) {
      if (!isRunningPod(*rival) || rival->meta.deletionTimestamp.value_or(Time::max()) <= now) {
        continue;
      }
      const Run& otherRun = runs_.at({other->name, rival->meta.controller()->uid});
      if (otherRun.original != run.original) continue;
      const bool thisIsOlder = run.sentAt < otherRun.sentAt;
      const Run& older = thisIsOlder ? run : otherRun;
      const Site& site = thisIsOlder ? worker : *other;
      // Stored times are in whole seconds.
      const auto left = leftAt_.find(older.attempt);
      const bool timedOut = left != leftAt_.end() && now - left->second >= lostTimeout_ - 1s;
      const bool landedLate = left != leftAt_.end() && older.sentAt > left->second;
      if (!timedOut && !landedLate && site.cutOffUntil < older.sentAt) {
        return fmt::format("{} starts on {} while {} of the same job runs on {}", pod.title(),
                           worker.name, rival->title(), other->name);
      }
      ++overlaps;
    }
  }
  return {};
}

std::string OnePlace::judgeWorkload(const Object& workload) const {
  if (!holdsOn(workload)) {
    const bool finished = hasCondition(workload.json, "Finished");
    const bool holds = finished ? workload.meta.hasFinalizer(api::kResourceInUseFinalizer)
                                : !workload.status("admission").is_null() || workload.deleting();
    return holds ? workload.title() + " has stopped, and still holds quota" : "";
  }
  const Key job{kTeam, workload.meta.controller()->name};
  for (const Site* worker : workers_) {
    const ObjectPtr copy = worker->server.find(api::kWorkloads, workload.meta.key);
    if (clusterNamedBy(workload) == worker->name) {
      const ObjectPtr remote = worker->server.find(api::kJobs, job);
      if (remote && !isTrue(remote->spec("suspend"))) return {};
    } else if (clusterNamedBy(workload).empty() && copy && !copy->status("admission").is_null()) {
      return fmt::format("{} holds quota on {}, and is not taken up", copy->title(), worker->name);
    }
  }
  if (clusterNamedBy(workload).empty()) return {};
  return workload.title() + " holds quota for a job that runs nowhere";
}

std::string OnePlace::judgeLeftovers(const Site& worker) const {
  for (const api::Resource& kind : {api::kJobs, api::kWorkloads}) {
    for (const ObjectPtr& object : worker.server.all(kind)) {
      const bool isJob = kind == api::kJobs;
      const std::string name(isJob ? lookup(object->meta.labels, api::labels::kPrebuiltWorkload)
                                   : object->meta.key.name.str());
      const ObjectPtr workload = manager_.server.find(api::kWorkloads, {kTeam, name});
      if (workload && holdsOn(*workload) &&
          (clusterNamedBy(*workload) == worker.name ||
           (!isJob && clusterNamedBy(*workload).empty()))) {
        continue;
      }
      return fmt::format("{} is left on {}", object->title(), worker.name);
    }
  }
  return {};
}

std::string OnePlace::judgeAtRest() const {
  for (const Site* worker : workers_) {
    if (std::string fault = judgeLeftovers(*worker); !fault.empty()) return fault;
  }
  for (const ObjectPtr& workload : manager_.server.all(api::kWorkloads)) {
    if (std::string fault = judgeWorkload(*workload); !fault.empty()) return fault;
  }
  return {};
}

std::string OnePlace::judgeAtTheEnd() const {
  for (const ObjectPtr& job : manager_.server.all(api::kJobs)) {
    if (!hasEnded(*job)) return job->title() + " has not ended";
  }
  for (const ObjectPtr& workload : manager_.server.all(api::kWorkloads)) {
    if (!hasCondition(workload->json, "Finished")) return workload->title() + " has not finished";
  }
  for (const Site* worker : workers_) {
    if (!worker->server.all(api::kPods).empty()) return "pods are left on " + worker->name;
  }
  return judgeAtRest();
}

}  // namespace muster::simulation
