#include "controllers/jobs/workload_creator.h"

#include "api/well_known.h"
#include "controllers/runtime/object_writer.h"
#include "net/log.h"

namespace muster::controllers {

Result<jobs::Priority> priorityOf(const jobs::Job& job, const Cluster& cluster) {
  const std::string labelled(lookup(job.metadata.labels, api::labels::kPriorityClass));
  if (!labelled.empty()) {
    const auto found = cluster.workloadPriorityClasses.find({"", labelled});
    if (!found) return Error{"WorkloadPriorityClass " + labelled + " does not exist"};
    return jobs::Priority{api::PriorityClassRef::forWorkloads(labelled), found->value};
  }
  for (const api::PodSet& podSet : job.podSets) {
    const std::string& name = job.priorityClassName.empty()
                                  ? podSet.podTemplate.shape->priorityClassName
                                  : job.priorityClassName.str();
    if (name.empty()) continue;
    const auto found = cluster.priorityClasses.find({"", name});
    if (!found) return Error{"PriorityClass " + name + " does not exist"};
    return jobs::Priority{api::PriorityClassRef::forPods(name), found->value};
  }
  jobs::Priority lowest;
  cluster.priorityClasses.forEach([&](const api::PriorityClass& candidate) {
    if (candidate.globalDefault && (!lowest.source || candidate.value < lowest.value)) {
      lowest = {api::PriorityClassRef::forPods(candidate.metadata.key.name), candidate.value};
    }
  });
  return lowest;
}

void WorkloadCreator::create(const Key& key, const api::Resource& kind, const jobs::Job& job,
                             const Draft& draft) {
  if (const auto known = attempts_.find(key); known != attempts_.end()) {
    const Attempt& attempt = known->second;
    // An edit that a queued create misses is mended afterwards, as any other drift.
    if (attempt.inFlight || (attempt.queued && attempt.job == job.metadata.uid)) return;
    if (attempt.job != job.metadata.uid) {
      settle(key);
    } else if (const Duration wait = attempt.retryAt - context_.scheduler.monotonic();
               wait > Duration(0)) {
      return queue_.addAfter(key, wait);
    }
  }
  const auto priority =
      job.problem.empty() ? priorityOf(job, context_.cluster) : Error{job.problem};
  if (!priority) {
    discard_(job.metadata.uid);
    if (blocked_.insert(key).second) {
      context_.events.record(
          kind, job.metadata,
          {"NotQueued", "Cannot queue the job: " + priority.error().message, true});
    }
    return;
  }
  blocked_.erase(key);
  attempts_[key].job = job.metadata.uid;
  if (const auto workload = draft(*priority)) submit(key, kind, job, *workload);
}

void WorkloadCreator::settle(const Key& job) {
  blocked_.erase(job);
  const auto known = attempts_.find(job);
  if (known == attempts_.end() || known->second.inFlight) return;
  const Attempt& attempt = known->second;
  // Withdrawing would take an existing Workload's own writes along. The create is refused anyway.
  if (attempt.queued && !context_.cluster.workloads.find(attempt.workload)) {
    context_.writer.withdraw(api::kWorkloads, attempt.workload);
  }
  discard_(attempt.job);
  attempts_.erase(known);
}

void WorkloadCreator::retryBlocked() {
  for (const Key& key : blocked_) queue_.add(key);
}

void WorkloadCreator::submit(const Key& key, const api::Resource& kind, const jobs::Job& job,
                             const Json& workload) {
  Attempt& attempt = attempts_[key];
  const api::ObjectMeta identity{job.metadata.key, job.metadata.uid, job.metadata.resourceVersion};
  const Key localQueue{identity.key.ns, std::string(asText(at(workload, "spec", "queueName")))};
  attempt.workload = {identity.key.ns, std::string(asText(at(workload, "metadata", "name")))};
  attempt.queued = true;
  context_.writer.submit({
      .request = {.verb = kube::Verb::Create,
                  .resource = api::kWorkloads,
                  .key = attempt.workload,
                  .body = serialize(workload),
                  .fieldManager = api::kJobFieldManager},
      .writeClass = kube::WriteClass::Create,
      .lane = localQueue.text(),
      .sending = [this, key] { attempts_[key].inFlight = true; },
      .done = [this, key, &kind,
               identity](const kube::Outcome& outcome) { finish(key, kind, identity, outcome); },
  });
}

void WorkloadCreator::finish(const Key& key, const api::Resource& resource,
                             const api::ObjectMeta& job, const kube::Outcome& outcome) {
  Attempt& attempt = attempts_[key];
  attempt.queued = attempt.inFlight = false;
  // Also after a success, which may already have been undone by a delete.
  attempt.retryAt = context_.scheduler.monotonic() + attempt.backoff.fail();
  discard_(job.uid);
  queue_.add(key);
  if (outcome.kind == kube::Outcome::Kind::Done) {
    context_.events.record(
        resource, job,
        {"CreatedWorkload", "Created Workload " + api::readMetadata(outcome.object).key.text()});
    context_.cluster.workloads.observe(outcome.object);
  } else if (outcome.code != 409) {
    log::warning("cannot create the Workload of {} {}, and will try again: {}", resource.kind,
                 job.key.text(), outcome.message);
    if (outcome.kind == kube::Outcome::Kind::Refused && outcome.code != 0) {
      context_.events.record(resource, job,
                             {"NotQueued", "Cannot create its Workload: " + outcome.message, true});
    }
  }
}

}  // namespace muster::controllers
