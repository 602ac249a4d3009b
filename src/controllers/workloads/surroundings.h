#pragma once

#include "controllers/jobs/run_log.h"
#include "controllers/runtime/context.h"
#include "controllers/runtime/work_queue.h"
#include "controllers/workloads/claim.h"

namespace muster::controllers {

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
  // The job needs something else than the Workload asks for.
  bool drifted = false;
  std::optional<lifecycle::JobFacts> facts;
  // No pod lives and the job cannot make another. Only looked into for one that is leaving.
  bool vacated = false;
};

// Finds a Workload's surroundings, and asks the server where a stale cache could free quota early.
class Surveyor {
 public:
  using FindClaim = std::function<Claim*(const Key&, const Uid&)>;

  Surveyor(Context& context, const RunLog& runs, WorkQueue& queue, FindClaim findClaim)
      : context_(context), runs_(runs), queue_(queue), findClaim_(std::move(findClaim)) {}

  Surroundings survey(const api::Workload& workload, Claim& claim);

 private:
  void findOwner(const api::Workload& workload, const Claim& claim, Surroundings& around);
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
