#pragma once

#include <map>
#include <set>

#include "controllers/provisioning/courier.h"
#include "controllers/runtime/backoff.h"
#include "controllers/runtime/object_writer.h"

namespace muster::controllers {

// The admission check kueue.x-k8s.io/provisioning-request. It creates and deletes requests, and
// tells the writer of Workloads what their checks say.
class ProvisioningController {
 public:
  // `revisit` hears of each Workload whose answers may have changed.
  ProvisioningController(Context& context, kube::ApiServer& server,
                         std::function<void(const Key&)> revisit);
  ProvisioningController(const ProvisioningController&) = delete;
  ProvisioningController& operator=(const ProvisioningController&) = delete;

  void reconcileWaiting();
  std::vector<api::AdmissionCheckState> answersFor(const api::Workload& workload) const;

 private:
  using RequestPtr = std::shared_ptr<const api::ProvisioningRequest>;
  using ConfigPtr = std::shared_ptr<const api::ProvisioningRequestConfig>;

  // One of a Workload's checks that muster answers.
  struct OwnCheck {
    const api::AdmissionCheckState& state;
    Result<ConfigPtr> config;
    Result<provisioning::CheckOptions> options;
    // Each is null unless it is current.
    RequestPtr request;
    RequestPtr follower;

    // It must have a config.
    provisioning::Case caseOf(const api::Workload& workload) const;
    // Whether its request, or that one's follower, is yet to be made.
    bool lacksRequest(const api::Workload& workload) const;
  };

  // A Workload has one errand under way at a time.
  struct Errands {
    bool running = false;
    Backoff backoff;
    Instant retryAt;
    // Why the request of the check `failedCheck` could not be made.
    std::string failedCheck;
    std::string failure;
    std::set<Uid> handedOver;
  };

  void watchIfUsed();
  std::vector<OwnCheck> ownChecks(const api::Workload& workload) const;
  std::string obstacleTo(const api::Workload& workload, const OwnCheck& check) const;
  void reconcile(const Key& key);
  void deleteAllBut(const Key& workload, const std::vector<OwnCheck>& checks);
  void runErrand(const WorkloadPtr& workload, const OwnCheck& check);
  void order(const WorkloadPtr& workload, const std::string& check, const Json& stored);
  void finishErrand(const api::ObjectMeta& workload, const std::string& check,
                    const Result<Json>& result);

  Context& context_;
  std::function<void(const Key&)> revisit_;
  // Started once a check needs it, since a cluster may lack the kind.
  kube::Cache<api::ProvisioningRequest> requests_;
  kube::IndexId byWorkload_;
  bool watching_ = false;
  bool rulesChanged_ = true;
  WorkQueue workloadQueue_;
  WorkQueue requestQueue_;
  ObjectWriter writer_;
  provisioning::Courier courier_;
  std::map<Key, Errands> errands_;
};

}  // namespace muster::controllers
