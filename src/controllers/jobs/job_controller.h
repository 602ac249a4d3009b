#pragma once

#include "controllers/jobs/run_log.h"
#include "controllers/jobs/template_buffer.h"
#include "controllers/jobs/workload_creator.h"
#include "controllers/runtime/object_writer.h"
#include "controllers/runtime/whole_objects.h"

namespace muster::controllers {

// Holds, starts and stops the jobs of one kind as their Workloads say.
class JobController {
 public:
  JobController(Context& context, JobKind& kind, TemplateBuffer& templates, RunLog& runs);
  JobController(const JobController&) = delete;
  JobController& operator=(const JobController&) = delete;

  void reconcileWaiting();
  // Looks again at the job that owns the Workload, if it is of this kind.
  void revisitOwnerOf(const api::Workload& workload);

 private:
  void subscribe();
  void noteFence(const jobs::Job& job);
  void reconcile(const Key& key);
  bool isCleared(const jobs::Job& job, const api::Workload* workload) const;
  bool mustStop(const jobs::Job& job, const api::Workload* workload) const;
  // Whether it was started by hand as this leader admitted it, and runs off its flavors.
  bool racedItsAdmission(const jobs::Job& job, const api::Workload& workload) const;
  void start(const jobs::Job& job, const api::Workload& workload);
  void stop(const jobs::Job& job, const api::Workload* workload);
  void send(const jobs::Job& job, jobs::Patch patch, std::optional<api::Event> event);
  void createWorkload(const jobs::Job& job);
  // Returns whether an elastic job has outgrown its slice and has no other yet.
  bool createNextSlice(const jobs::Job& job, const api::Workload& current);
  bool needsWorkload(const jobs::Job& job);

  Context& context_;
  JobKind& kind_;
  TemplateBuffer& templates_;
  RunLog& runs_;
  const Time leadingSince_ = context_.scheduler.now();
  WorkQueue queue_;
  ObjectWriter writer_;
  WorkloadCreator creator_;
  WholeObjects whole_;
};

}  // namespace muster::controllers
