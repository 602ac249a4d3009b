#include "tests/simulation/world/users.h"

#include <fmt/format.h>

#include "api/well_known.h"
#include "tests/simulation/world/job_controller.h"
#include "tests/simulation/world/racks.h"

namespace muster::simulation {
namespace {

constexpr const char* kUser = "user";

}  // namespace

void Users::submit() {
  // Teams submit in runs, so that one borrows and the next must reclaim.
  if (busiest_.name.empty() || timeline_.chance(0.3))
    busiest_ = timeline_.pick(administrator_.localQueues());
  const Key& queue = busiest_;
  // A name comes back now and then, perhaps while the pods of its last holder still run.
  const int number = timeline_.chance(0.15) ? timeline_.between(0, submitted_) : ++submitted_;
  Json job = named({queue.ns, fmt::format("job-{}", number)});
  ensure(job, "metadata", "labels", api::labels::kQueueName) = queue.name;
  if (timeline_.chance(0.6)) {
    ensure(job, "metadata", "labels", api::labels::kPriorityClass) =
        timeline_.pick({"low", "high", "urgent"});
  }
  if (world_.backfill && timeline_.chance(0.6)) {
    // Each is reached before the cluster counts as at rest, or long after the run.
    ensure(job, "metadata", "labels", api::labels::kMaxExecTime) =
        timeline_.pick({"40", "60", "36000", "108000"});
  }
  const int parallelism = timeline_.pick({1, 1, 2, 2, 3, 4});
  if (parallelism > 1 && timeline_.chance(0.3)) {
    ensure(job, "metadata", "annotations", api::annotations::kJobMinParallelism) =
        std::to_string(timeline_.between(1, parallelism - 1));
  }
  ensure(job, "spec", "parallelism") = parallelism;
  ensure(job, "spec", "completions") = parallelism + timeline_.pick({0, 0, 1});
  ensure(job, "spec", "template") = randomPodTemplate();
  world_.server.create(api::kJobs, std::move(job), kUser);
}

Json Users::randomPodTemplate() {
  Json container = JsonObject{{"name", "main"}, {"image", "trainer"}};
  ensure(container, "resources", "limits", kGpu) = timeline_.pick({"1", "1", "2"});
  if (timeline_.chance(0.5)) {
    ensure(container, "resources", "requests", "cpu") = timeline_.pick({"500m", "1", "2"});
  }
  Json podTemplate;
  Json& spec = ensure(podTemplate, "spec");
  append(ensure(spec, "containers"), std::move(container));
  ensure(spec, "terminationGracePeriodSeconds") = timeline_.pick({2, 10, 30});
  if (timeline_.chance(0.15)) {
    ensure(spec, "nodeSelector", kPoolLabel) = timeline_.pick(administrator_.flavors());
  }
  if (timeline_.chance(0.1)) {
    ensure(podTemplate, "metadata", "annotations", kFailsAnnotation) = "true";
  }
  if (world_.racks && timeline_.chance(0.7)) {
    const char* wish = timeline_.pick({kRequiredLevel, "kueue.x-k8s.io/podset-preferred-topology"});
    ensure(podTemplate, "metadata", "annotations", wish) = kRackLabel;
  }
  return podTemplate;
}

void Users::meddle() {
  const ObjectPtr job = timeline_.pick(world_.server.all(api::kJobs));
  const ObjectPtr workload = timeline_.pick(world_.server.all(api::kWorkloads));
  if (!job || !workload) return;
  switch (timeline_.between(0, 10)) {
    case 0:
    case 1:
    case 2:
      world_.server.remove(*job, kUser, timeline_.pick({"Background", "Foreground", "Orphan"}));
      return;
    case 3: world_.server.remove(*workload, kUser); return;
    case 4: return setActive(*workload, false);
    case 5: return reactivateAll();
    case 6: return setSuspended(*job, false, timeline_.pick({kUser, kUnreviewedUser}));
    case 7: return setSuspended(*job, true, kUser);
    default: return editJob(*job);
  }
}

// Mostly of a waiting Job, but the edit can cross its start.
void Users::editJob(const Object& job) {
  const Key queue = timeline_.pick(administrator_.localQueues());
  world_.server.edit(job, kUser, [&](Json& json) {
    Json& labels = ensure(json, "metadata", "labels");
    switch (timeline_.between(0, 2)) {
      case 0: ensure(json, "spec", "parallelism") = timeline_.between(1, 4); break;
      case 1:
        ensure(labels, api::labels::kPriorityClass) = timeline_.pick({"low", "urgent"});
        break;
      default:
        if (queue.ns == job.meta.key.ns) ensure(labels, api::labels::kQueueName) = queue.name;
    }
  });
}

void Users::setSuspended(const Object& job, bool suspended, const std::string& user) {
  if (hasEnded(job)) return;
  world_.server.edit(job, user, [&](Json& json) { ensure(json, "spec", "suspend") = suspended; });
}

void Users::setActive(const Object& workload, bool active) {
  world_.server.edit(workload, kUser, [&](Json& json) { ensure(json, "spec", "active") = active; });
}

void Users::reactivateAll() {
  for (const ObjectPtr& workload : world_.server.all(api::kWorkloads)) {
    if (workload->spec("active") == false) setActive(*workload, true);
  }
}

}  // namespace muster::simulation
