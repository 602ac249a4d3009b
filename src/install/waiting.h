#pragma once

#include <vector>

#include "api/config.h"
#include "install/installer.h"
#include "jobs/adapter.h"

namespace muster::install {

// A job that would never start without muster.
struct WaitingJob {
  // Null for a gated pod, and for a Workload that has no job.
  const jobs::Adapter* adapter = nullptr;
  Key key;
  bool isPod = false;

  std::string text() const;
};

// A job whose Workload is deactivated does not wait: someone stopped it.
Result<std::vector<WaitingJob>> findWaitingJobs(Installer& installer, const api::Config& config);

Result<> releaseJob(Installer& installer, const WaitingJob& job);
// Takes muster's gates, label and finalizer off every pod.
Result<> releasePods(Installer& installer);
// The template of a running job cannot be changed, so a gate in it can only be reported.
Result<> warnOfGatedTemplates(Installer& installer, const api::Config& config);

}  // namespace muster::install
