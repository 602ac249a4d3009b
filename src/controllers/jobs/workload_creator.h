#pragma once

#include <set>
#include <unordered_map>

#include "controllers/jobs/template_buffer.h"
#include "controllers/runtime/work_queue.h"
#include "jobs/workload_for_job.h"

namespace muster::controllers {

// From the job's label, else its pods' class, else the lowest default class.
Result<jobs::Priority> priorityOf(const jobs::Job& job, const Cluster& cluster);

// Creates the Workloads of one kind's jobs. A Workload's name follows from its job, so a create
// that is repeated or lands late makes no second one.
class WorkloadCreator {
 public:
  WorkloadCreator(Context& context, JobKind& kind, TemplateBuffer& templates, WorkQueue& queue)
      : context_(context), kind_(kind), templates_(templates), queue_(queue) {}

  void create(const jobs::Job& job);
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
    int failures = 0;
    Instant retryAt;
  };

  void submit(const jobs::Job& job, Json workload, Attempt& attempt);
  void finish(const api::ObjectMeta& job, const kube::Outcome& outcome);

  Context& context_;
  JobKind& kind_;
  TemplateBuffer& templates_;
  WorkQueue& queue_;
  std::unordered_map<Key, Attempt> attempts_;
  std::set<Key> blocked_;
};

}  // namespace muster::controllers
