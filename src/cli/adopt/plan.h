#pragma once

#include <string>
#include <vector>

#include "cli/adopt/adopt.h"
#include "controllers/control_plane.h"
#include "install/installer.h"
#include "jobs/job.h"

namespace muster::cli::adopt {

// A job or a lone pod that runs outside any queue.
struct Candidate {
  api::Resource kind;
  // With the label of the queue that it is to join. A pod has no adapter.
  jobs::Job job;
  // As the server holds them. A lone pod is its own only pod.
  Json object;
  std::vector<Json> pods;

  // The Workload to create, and what it will hold.
  Json workload;
  api::Admission admission;
  std::vector<std::string> checks;
  bool overQuota = false;
  // Why it is left alone, or empty.
  std::string obstacle;

  std::string text() const;
};

// The oldest first. `plane` mirrors the cluster.
Result<std::vector<Candidate>> findCandidates(install::Installer& installer,
                                              const controllers::ControlPlane& plane,
                                              const api::Config& config,
                                              const AdoptArguments& arguments);

// Gives each a Workload and an admission, or an obstacle. Each is charged before the next.
Result<> planAdmissions(install::Installer& installer, const controllers::ControlPlane& plane,
                        const api::Config& config, bool overQuota,
                        std::vector<Candidate>& candidates);

// No pod stops. After a failure the job runs on as before.
Result<> carryOut(install::Installer& installer, const Candidate& candidate);

}  // namespace muster::cli::adopt
