#pragma once

#include <set>
#include <unordered_map>

#include "controllers/runtime/backoff.h"
#include "controllers/runtime/context.h"
#include "controllers/runtime/work_queue.h"
#include "jobs/workload_for_job.h"

namespace muster::controllers {

// From the job's label, else its pods' class, else the lowest default class.
Result<jobs::Priority> priorityOf(const jobs::Job& job, const Cluster& cluster);

// Creates Workloads. A Workload's name follows from its job, so a create that is repeated or lands
// late makes no second one.
class WorkloadCreator {
 public:
  // The whole Workload. One that lacks something returns nothing, and queues the key for later.
  using Draft = std::function<std::optional<Json>(const jobs::Priority&)>;

  // `discard` hears when what was gathered for a job's draft is of no more use.
  WorkloadCreator(
      Context& context, WorkQueue& queue,
      std::function<void(const Uid& job)> discard = [](const Uid&) {})
      : context_(context), queue_(queue), discard_(std::move(discard)) {}

  // `key` is the job's in the queue.
  void create(const Key& key, const api::Resource& kind, const jobs::Job& job, const Draft& draft);
  // The job needs no Workload made.
  void settle(const Key& job);
  // Looks again at the jobs that name a priority class that did not exist.
  void retryBlocked();

 private:
  struct Attempt {
    Uid job;
    Key workload;
    bool queued = false;
    bool inFlight = false;
    Backoff backoff;
    Instant retryAt;
  };

  void submit(const Key& key, const api::Resource& kind, const jobs::Job& job,
              const Json& workload);
  void finish(const Key& key, const api::Resource& kind, const api::ObjectMeta& job,
              const kube::Outcome& outcome);

  Context& context_;
  WorkQueue& queue_;
  std::function<void(const Uid&)> discard_;
  std::unordered_map<Key, Attempt> attempts_;
  std::set<Key> blocked_;
};

}  // namespace muster::controllers
