#pragma once

#include "controllers/jobs/run_log.h"
#include "controllers/runtime/context.h"
#include "controllers/runtime/work_queue.h"
#include "controllers/workloads/claim.h"
#include "jobs/gated/standing.h"

namespace muster::controllers {

struct GroupSurvey {
  jobs::gated::Group group;
  std::optional<jobs::gated::Blueprint> blueprint;
  jobs::gated::Standing standing;
};

// A Workload's job and pods, at one moment.
struct Surroundings {
  enum class Owner {
    // Its creator runs it.
    None,
    Present,
    // Not in the cache, and the server has been asked.
    Unseen,
    Gone,
  };

  Owner owner = Owner::None;
  // Set when the owner is present. The kind is also known for some that are not.
  JobPtr job;
  JobKind* kind = nullptr;
  Uid jobUid;
  // Set in place of the job when its owners are gated pods or their parent.
  std::shared_ptr<const GroupSurvey> group;
  // Set for the slice that an elastic job needs next: the one that it is to replace.
  WorkloadPtr replaces;
  // The job needs something else than the Workload asks for.
  bool drifted = false;
  std::optional<lifecycle::JobFacts> facts;
  // No pod lives and the job cannot make another. Only looked into for one that is leaving.
  bool vacated = false;
  // Set if its queue sends it to another cluster.
  std::optional<lifecycle::Dispatch> dispatch;

  // Its owner is there, and no pod has been let go yet.
  bool isUnstarted() const { return job ? job->suspended : group && !group->standing.started; }
};

// Finds a Workload's surroundings, and asks the server where a stale cache could free quota early.
class Surveyor {
 public:
  using FindClaim = std::function<Claim*(const Key&, const Uid&)>;

  Surveyor(Context& context, const RunLog& runs, WorkQueue& queue, FindClaim findClaim)
      : context_(context), runs_(runs), queue_(queue), findClaim_(std::move(findClaim)) {}

  Surroundings survey(const api::Workload& workload, Claim& claim);

 private:
  Surroundings surveyHere(const api::Workload& workload, Claim& claim);
  void findOwner(const api::Workload& workload, const Claim& claim, Surroundings& around);
  void surveySlice(const api::Workload& workload, Surroundings& around) const;
  Surroundings surveyGroup(const api::Workload& workload, Claim& claim,
                           const jobs::gated::GroupId& id);
  Surroundings::Owner lookForOwner(const api::Workload& workload, const Claim& claim,
                                   const jobs::gated::GroupId& id, bool unqueued);
  // Why its pod sets cannot take what the admission adds, if they cannot.
  std::optional<lifecycle::Cause> conflictIn(const api::Workload& workload) const;
  lifecycle::JobFacts factsOf(const api::Workload& workload, const Surroundings& around) const;
  bool isVacated(const api::Workload& workload, Claim& claim, const Surroundings& around);
  bool hasStopped(const api::Workload& workload, const Surroundings& around) const;
  // Reads, lets `settle` note the answer in the claim, and looks at the Workload again.
  void ask(const api::Workload& workload, std::string_view question, kube::Request request,
           std::function<void(Claim&, const Json&)> settle);

  Context& context_;
  const RunLog& runs_;
  WorkQueue& queue_;
  FindClaim findClaim_;
};

}  // namespace muster::controllers
