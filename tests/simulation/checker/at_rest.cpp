#include "tests/simulation/checker/at_rest.h"

#include <fmt/format.h>

#include "api/well_known.h"
#include "tests/simulation/checker/workloads.h"
#include "tests/simulation/world/world.h"

namespace muster::simulation {
namespace {

Finding checkRunningJob(const ModelServer& server, const Object& job, Time now) {
  const auto fault = [&](std::string_view why) {
    return Violation{Invariant::NothingRunsUnadmitted, fmt::format("{} {}", job.title(), why)};
  };
  const auto pods = std::ssize(livePodsOf(server, job.meta.uid, now));
  if (isTrue(job.spec("suspend")) && pods == 0) return {};
  const ObjectPtr workload = workloadOf(server, job.meta.uid);
  if (!workload || !clearedToRun(*workload) || workload->spec("active") == false) {
    return fault("runs and is not admitted");
  }
  if (pods > std::min(admittedCount(admissionOf(*workload)), podsNeeded(*workload))) {
    return fault("runs more pods than it holds quota for");
  }
  return {};
}

Finding checkReleased(const ModelServer& server, const Object& workload, Time now) {
  const ObjectPtr job = server.find(jobUidOf(workload));
  const bool over = workload.deleting() || hasCondition(workload.json, "Finished");
  const bool stopped = over || !job || job->deleting() || hasEnded(*job) ||
                       hasCondition(workload.json, "Evicted") || workload.spec("active") == false;
  const bool holds = over ? workload.meta.hasFinalizer(api::kResourceInUseFinalizer)
                          : !admissionOf(workload).is_null();
  if (!stopped || !holds || !livePodsOf(server, jobUidOf(workload), now).empty()) return {};
  return Violation{Invariant::LedgerIsTrue,
                   workload.title() + " is stopped, has no pods and has not been released"};
}

struct Totals {
  Amounts reserved;
  std::int64_t reserving = 0;
};

Totals statedTotals(const Object& queue) {
  Totals totals{.reserving = numberIn(queue.status("reservingWorkloads"))};
  for (const Json& flavor : items(queue.status("flavorsReservation"))) {
    for (const Json& resource : items(at(flavor, "resources"))) {
      totals.reserved[Slot(asText(at(flavor, "name")), asText(at(resource, "name")))] =
          millisIn(at(resource, "total"));
    }
  }
  return totals;
}

// In the flavors and resources that the ClusterQueue lists.
Totals trueTotals(const ModelServer& server, const Object& queue, const ObjectPtr& clusterQueue) {
  const Key& key = queue.meta.key;
  Totals totals;
  for (const Slot& slot : QuotaTree({clusterQueue}).slotsOf(clusterQueue->meta.key.name)) {
    totals.reserved[slot] = 0;
  }
  for (const ObjectPtr& workload : server.all(api::kWorkloads)) {
    if (!holdsQuota(*workload)) continue;
    const Charge charge = chargeOf(*workload, admissionOf(*workload));
    const Key local{workload->meta.key.ns, std::string(asText(workload->spec("queueName")))};
    if (queue.is(api::kLocalQueues) ? local != key : charge.queue != key.name) continue;
    ++totals.reserving;
    for (const auto& [slot, amount] : charge.amounts) {
      if (totals.reserved.contains(slot)) totals.reserved[slot] += amount;
    }
  }
  return totals;
}

Finding checkQueueStatus(const ModelServer& server, const Object& queue) {
  const Totals stated = statedTotals(queue);
  const Key parent{"", std::string(asText(queue.spec("clusterQueue")))};
  const ObjectPtr clusterQueue =
      server.find(api::kClusterQueues, queue.is(api::kLocalQueues) ? parent : queue.meta.key);
  if (!clusterQueue) return {};
  const Totals actual = trueTotals(server, queue, clusterQueue);
  if (queue.deleting() && actual.reserving == 0) {
    return Violation{Invariant::LedgerIsTrue, queue.title() + " is unused and still not deleted"};
  }
  if (stated.reserving == actual.reserving && stated.reserved == actual.reserved) return {};
  return Violation{
      Invariant::LedgerIsTrue,
      fmt::format("the status of {} is not the sum of the {} Workloads that hold quota",
                  queue.title(), actual.reserving)};
}

Json withoutWaitingMessage(const Object& object) {
  Json json = object.json;
  eraseMember(ensure(json, "metadata"), "resourceVersion");
  if (object.is(api::kWorkloads) && admissionOf(object).is_null()) {
    for (Json& condition : ensure(json, "status", "conditions").as_array()) {
      if (asText(at(condition, "type")) != "QuotaReserved") continue;
      eraseMember(condition, "message");
      eraseMember(condition, "observedGeneration");
    }
  }
  return json;
}

}  // namespace

std::set<Uid> spentPreemptors(const ModelServer& server) {
  std::set<Uid> spent;
  for (const ObjectPtr& workload : server.all(api::kWorkloads)) {
    const std::string_view why =
        asText(at(conditionOf(workload->json, "QuotaReserved"), "message"));
    if (why.ends_with("takes no victim twice")) spent.insert(workload->meta.uid);
  }
  return spent;
}

std::set<Uid> preemptorsSince(const ModelServer& server, Revision revision) {
  constexpr std::string_view kLabel = "(UID: ";
  std::set<Uid> preemptors;
  while (++revision <= server.revision()) {
    const Change& change = server.changeAt(revision);
    if (!change.before || hasCondition(change.before->json, "Preempted") ||
        !hasCondition(change.after->json, "Preempted")) {
      continue;
    }
    std::string_view message = asText(at(conditionOf(change.after->json, "Preempted"), "message"));
    message.remove_prefix(message.find(kLabel) + kLabel.size());
    preemptors.insert({std::string(message.substr(0, message.find(')')))});
  }
  return preemptors;
}

Finding checkUnchangedSince(const ModelServer& server, Revision revision) {
  while (++revision <= server.revision()) {
    const Change& change = server.changeAt(revision);
    if (change.after->is(api::kLeases)) continue;
    if (!change.before || change.removed ||
        withoutWaitingMessage(*change.before) != withoutWaitingMessage(*change.after)) {
      return Violation{Invariant::ComesToRest, "a fresh start changes " + change.after->title()};
    }
  }
  return {};
}

Finding checkRunningJobs(const ModelServer& server, Time now) {
  for (const ObjectPtr& job : server.all(api::kJobs)) {
    if (hasEnded(*job) || job->deleting()) continue;
    if (Finding finding = checkRunningJob(server, *job, now)) return finding;
  }
  return {};
}

Finding checkLedger(const ModelServer& server, Time now) {
  for (const ObjectPtr& workload : server.all(api::kWorkloads)) {
    if (Finding finding = checkReleased(server, *workload, now)) return finding;
  }
  for (const api::Resource& kind : {api::kClusterQueues, api::kLocalQueues}) {
    for (const ObjectPtr& queue : server.all(kind)) {
      if (Finding finding = checkQueueStatus(server, *queue)) return finding;
    }
  }
  return {};
}

Finding checkAllCompleted(const ModelServer& server) {
  for (const ObjectPtr& job : server.all(api::kJobs)) {
    if (job->deleting()) continue;
    if (!hasEnded(*job)) return Violation{Invariant::CompletesOnce, job->title() + " never ends"};
    const ObjectPtr workload = workloadOf(server, job->meta.uid);
    const std::string_view outcome = hasCondition(job->json, "Complete") ? "Succeeded" : "Failed";
    if (workload && asText(at(conditionOf(workload->json, "Finished"), "reason")) != outcome) {
      return Violation{Invariant::CompletesOnce,
                       fmt::format("{} is not Finished as {}", workload->title(), outcome)};
    }
  }
  return {};
}

}  // namespace muster::simulation
