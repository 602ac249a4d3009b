#pragma once

#include <set>
#include <string>

#include "controllers/workloads/ledger_feed.h"

namespace muster::controllers {

// Knows which Workloads need another look after each change in the cluster, and queues them.
class WorkloadTriggers {
 public:
  WorkloadTriggers(Context& context, RunLog& runs, WorkQueue& queue, LedgerFeed& ledger);
  WorkloadTriggers(const WorkloadTriggers&) = delete;
  WorkloadTriggers& operator=(const WorkloadTriggers&) = delete;

  // Queues those that changes of queues, namespaces and classes have touched since the last call.
  void queueDisturbed();

 private:
  // What changed around Workloads since the last pass. One scan finds those that it touches.
  struct Disturbances {
    std::set<std::string> namespaces;
    std::set<std::string> clusterQueues;
    std::set<std::string> priorityClasses;
    bool quota = false;
    bool everything = false;

    bool operator==(const Disturbances&) const = default;
  };

  void subscribe();
  void subscribeToJobs(JobKind& kind);
  void subscribeToPods();
  void subscribeToDevices(DeviceCatalog& devices);

  Context& context_;
  RunLog& runs_;
  WorkQueue& queue_;
  LedgerFeed& ledger_;
  Disturbances disturbances_;
  bool hadNodes_ = false;
};

}  // namespace muster::controllers
