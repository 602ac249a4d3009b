#pragma once

#include "controllers/jobs/template_buffer.h"
#include "controllers/runtime/object_writer.h"
#include "controllers/runtime/whole_objects.h"
#include "controllers/workloads/surroundings.h"

namespace muster::controllers {

// Keeps a Workload's spec and metadata in step with its job and its priority class.
class JobFollower {
 public:
  JobFollower(Context& context, TemplateBuffer& templates, WorkQueue& queue)
      : context_(context), templates_(templates), queue_(queue), whole_(context) {}

  // The write that the Workload needs for that, if any is needed and possible yet.
  std::optional<Intent> next(const api::Workload& workload, Claim& claim,
                             const Surroundings& around);

 private:
  std::optional<Intent> mendDrift(const api::Workload& workload, const Surroundings& around);
  std::optional<Intent> followGroup(const api::Workload& workload, Claim& claim,
                                    const GroupSurvey& found);
  // Lowers a slice's counts to what its job wants, as far as the pods have gone.
  std::optional<Intent> shrinkSlice(const api::Workload& workload, const jobs::Job& job);
  // Whether it is a replaced slice whose name the job's next Workload needs.
  bool isInTheWay(const api::Workload& workload) const;
  std::optional<Intent> followPriority(const api::Workload& workload, Claim& claim,
                                       const jobs::Job* job) const;
  // Records the event on the job once the write is done.
  Intent tellingJob(Intent intent, const jobs::Job& job, api::Event event);

  Context& context_;
  TemplateBuffer& templates_;
  WorkQueue& queue_;
  WholeObjects whole_;
};

}  // namespace muster::controllers
