#pragma once

#include "controllers/multikueue/fleet.h"
#include "controllers/multikueue/shipper.h"

namespace muster::controllers {

// The admission check kueue.x-k8s.io/multikueue. It writes to the workers, and tells the writers of
// Workloads and AdmissionChecks what to store.
class MultiKueueController {
 public:
  // `revisit` hears of each Workload whose dispatch may have changed.
  MultiKueueController(Context& context, kube::ApiServer& server, WorkerConnector& connector,
                       std::function<void(const Key&)> revisit);
  MultiKueueController(const MultiKueueController&) = delete;
  MultiKueueController& operator=(const MultiKueueController&) = delete;

  void reconcileWaiting();
  // For the writes to workers. One that is cut off does no harm, so there is nothing to drain.
  void setWriteDeadline(Instant deadline) { fleet_.setWriteDeadline(deadline); }

  // Absent for a Workload that stays in this cluster.
  std::optional<lifecycle::Dispatch> dispatchOf(const api::Workload& workload) const;
  // Absent for another controller's check, and until the clusters have been listed.
  std::optional<api::Condition> activityOf(const api::AdmissionCheck& check) const;
  void onActivityChange(std::function<void()> listener) { activityChanged_ = std::move(listener); }

 private:
  void subscribe();
  void disturbAll();
  void queueIfDispatched(const api::Workload& workload);
  void queueLaterGroups(const api::Workload& first);
  // Null if it has no such check.
  const api::AdmissionCheckState* checkOf(const api::Workload& workload) const;
  multikueue::Case caseOf(const api::Workload& workload,
                          const api::AdmissionCheckState& check) const;
  void reconcile(const Key& key);
  void clearEverywhere(const Key& key);

  Context& context_;
  std::function<void(const Key&)> revisit_;
  std::function<void()> activityChanged_;
  bool disturbed_ = false;
  WorkQueue queue_;
  Fleet fleet_;
  Shipper shipper_;
};

}  // namespace muster::controllers
