#include <algorithm>

#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/reading.h"

namespace muster::jobs {
namespace {

class JobSet final : public SuspendedKind {
 public:
  JobSet()
      : SuspendedKind({.framework = "jobset.x-k8s.io/jobset",
                       .resource = {"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets", true},
                       .podLabel = "jobset.sigs.k8s.io/jobset-name"}) {}

 private:
  void addRoles(Roles& roles) const override { addJobSetRoles(roles, "spec"); }

  void readState(const Json& object, Job& job) const override {
    const Json& status = at(object, "status");
    readJobSetProgress(at(object, "spec"), at(status, "replicatedJobsStatus"), job);
    job.ending = endingOf(status, "Completed", "Failed");
  }
};

}  // namespace

void readJobSetProgress(const Json& spec, const Json& statuses, Job& job) {
  const JsonArray& replicated = items(at(spec, "replicatedJobs"));
  job.restarts = job.podsReady = true;
  for (std::size_t index = 0; index < std::min(replicated.size(), job.podSets.size()); ++index) {
    const std::int32_t replicas = int32Or(at(replicated[index], "replicas"), 1);
    const auto* found = std::ranges::find_if(items(statuses), [&](const Json& each) {
      return at(each, "name") == at(replicated[index], "name");
    });
    const auto jobsThatAre = [&](const char* state) {
      return found == items(statuses).end() ? 0 : int32Or(at(*found, state), 0);
    };
    const std::int32_t succeeded = std::min(jobsThatAre("succeeded"), replicas);
    job.podsReady = job.podsReady && jobsThatAre("ready") >= replicas - succeeded;
    job.reportsPods = job.reportsPods || jobsThatAre("active") > 0;
    const api::PodSet& podSet = job.podSets[index];
    if (succeeded > 0) {
      job.reclaimablePods.push_back({podSet.name, podSet.count / replicas * succeeded});
    }
  }
}

const Adapter& jobSet() {
  static const JobSet kAdapter;
  return kAdapter;
}

}  // namespace muster::jobs
