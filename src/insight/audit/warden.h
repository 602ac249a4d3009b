#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "insight/audit/report.h"

namespace muster::insight {

// Applies the reclaim policies of ClusterQueues to one audit after another. What it remembers can
// be lost at any time: owners are then warned again, and every period starts anew.
class Warden {
 public:
  struct Rules {
    api::ReclaimPolicy policy;
    // The top of the queue's cohort tree, or empty.
    std::string cohort;
    // Over the policy's `idleAfter`. Null while there are no fresh metrics.
    const Activity* activity = nullptr;
  };

  struct Measure {
    enum class Kind { Report, Warn, Requeue, Deactivate };

    const WorkloadRecord* workload = nullptr;
    Kind kind = Kind::Report;
    // Stray or Idle.
    State cause = State::Stray;
    std::string message;
  };

  struct Round {
    std::vector<Measure> measures;
    // Those that are due and that the rate limit holds back.
    int deferred = 0;
  };

  explicit Warden(int mostPerHour) : mostPerHour_(mostPerHour) {}

  // `rules` has every ClusterQueue, by name.
  Round review(const Report& report, const Evidence& evidence,
               const std::map<std::string, Rules>& rules);
  // For when pods could not be watched for a while.
  void forget() { files_.clear(); }

 private:
  // About one admission of one Workload.
  struct File {
    Time admitted;
    // Since when it has been seen without a running pod, at every audit.
    std::optional<Time> podlessSince;
    // What its owner has been told, and when.
    std::string told;
    Time toldAt;
    bool charged = false;
  };

  std::optional<Measure> findWaste(const Verdict& verdict, const Evidence& evidence,
                                   const Rules& rules, File& file) const;
  void pursue(Measure measure, const Verdict& verdict, const api::ReclaimPolicy& policy,
              bool wanted, Time now, File& file, Round& round);

  int mostPerHour_;
  std::map<Uid, File> files_;
  std::deque<Time> actions_;
};

// Deployment, StatefulSet and so on for a Workload that is not meant to finish, and otherwise
// empty.
std::string_view servingKindOf(const Verdict& verdict);

}  // namespace muster::insight
