#pragma once

#include <set>

#include "tests/simulation/checker/quota_history.h"
#include "tests/simulation/checker/violation.h"
#include "tests/simulation/faults/connection.h"

namespace muster::simulation {

// Judges each write as it leaves muster, against the server and what the sender had been told.
class StepChecker {
 public:
  StepChecker(Timeline& timeline, ModelServer& server);

  Finding judge(const Connection& sender, const CallPtr& call);

 private:
  // A write of an admission, which can land for as long as its precondition holds.
  struct Offer {
    std::string sender;
    CallPtr call;
    ObjectPtr workload;
    Json admission;
    // Its sender knew every edit of quota so far.
    bool informed = false;
    Revision sentAt = 0;
  };
  // An admission that has landed.
  struct Grant {
    std::string by;
    Revision landedAt = 0;
    // Set if no edit of quota up to this revision was unknown to its sender.
    std::optional<Revision> informedUpTo;
    bool started = false;
  };
  struct Attempt {
    const Connection& sender;
    const CallPtr& call;
    Json body;
    // The version that its precondition names, or else the current one. Null if there is none.
    ObjectPtr target;
  };

  void record(const Change& change);
  void recordWorkload(const Change& change);
  ObjectPtr targetOf(const kube::Request& request, const Json& body) const;
  Time decisionTime() const;
  bool knows(const Connection& sender, const api::Resource& resource, Revision revision) const;
  ObjectPtr podThatHoldsQuota(const Connection& sender, const Object& workload) const;

  Finding judgeWorkloadWrite(const Attempt& attempt);
  Finding judgeAdmission(const Attempt& attempt, const Json& admission);
  std::vector<Charge> chargesKnownTo(const Connection& sender, const Key& except) const;
  std::vector<Charge> chargesOfLeavers(const Connection& sender) const;
  Finding judgeStart(const Attempt& attempt) const;
  Finding judgeOvercommit(const Object& workload) const;
  Finding judgeDelete(const Attempt& attempt) const;

  Timeline& timeline_;
  ModelServer& server_;
  QuotaHistory quotas_;
  std::string leader_;
  Revision leaderSince_ = 0;
  std::vector<Offer> offers_;
  // By the Workload's UID.
  std::map<Uid, Grant> grants_;
  // Every change to a Workload, by its Job's UID.
  std::map<Uid, std::vector<Revision>> workloadChanges_;
  // Pods that were made after their Job had been suspended or deleted.
  std::set<Uid> stragglers_;
};

}  // namespace muster::simulation
