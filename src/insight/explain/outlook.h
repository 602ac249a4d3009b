#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "api/pause.h"
#include "insight/explain/explanation.h"
#include "insight/forecast/starts.h"
#include "jobs/job.h"

namespace muster::insight::explain {

struct PriorityChoice {
  std::int32_t value = 0;
  std::string name;

  auto operator<=>(const PriorityChoice&) const = default;
};

// The cluster at one moment. It shares only immutable objects with the caches, so it may go to
// another thread.
struct Picture {
  Time now;
  engine::Engine engine;
  std::optional<api::Pause> pause;
  // By key.
  std::vector<WorkloadPtr> workloads;
  std::vector<std::shared_ptr<const jobs::Job>> jobs;
  std::map<std::string, std::shared_ptr<const api::ClusterQueue>> clusterQueues;
  std::map<Key, std::shared_ptr<const api::LocalQueue>> localQueues;
  std::vector<PriorityChoice> priorityClasses;
  // The admission checks that ask for nodes.
  std::set<std::string> provisioningChecks;
  forecast::RunHistory history;
};

// A job that has not been submitted, and the Workload that it would get.
struct Proposal {
  Subject subject;
  engine::Demand demand;
  std::int32_t activeDeadlineSeconds = 0;
  bool gated = false;
};

// A picture and what follows from it, each part worked out once and only when it is asked for.
class Outlook {
 public:
  // `outOfTime` ends a forecast early, and may be empty.
  explicit Outlook(Picture picture, std::function<bool()> outOfTime = {});

  // The same moment, had these just been submitted in this order.
  Outlook with(const std::vector<Proposal>& proposals) const;

  const Picture& picture() const { return picture_; }
  engine::Inquiry inquiry() { return engine::Inquiry(picture_.engine); }
  // Null if there is none.
  WorkloadPtr find(const Key& key) const;
  WorkloadPtr find(const Uid& uid) const;
  // The one that holds its quota, or else the one that it waits in. Empty if there is none.
  std::string clusterQueueOf(const api::Workload& workload) const;
  // The defaults for an unknown queue.
  const api::QueueRules& rulesOf(const std::string& clusterQueue);
  bool arePodsReady(const api::Workload& workload) const;

  const std::vector<engine::PendingWorkload>& lineOf(const std::string& clusterQueue);
  forecast::RunTime runTimeOf(const api::Workload& workload);
  // Of a Workload that has been admitted.
  std::optional<Time> endOf(const api::Workload& workload);
  // Of one that waits. Ask for all first, if many are wanted.
  forecast::StartEstimate startOf(const Key& key);
  void estimateAll();
  // Whether the last forecast stopped short of its end for lack of time.
  bool ranOutOfTime() const { return ranOutOfTime_; }

 private:
  void settle();
  void estimate(std::optional<Key> only);

  Picture picture_;
  std::function<bool()> outOfTime_;
  // Both by the job's UID.
  std::unordered_map<Uid, std::int32_t> deadlines_;
  std::unordered_set<Uid> unready_;
  std::map<std::string, api::QueueRules> rules_;
  std::map<std::string, std::vector<engine::PendingWorkload>> lines_;
  std::optional<forecast::StartEstimates> starts_;
  // Set while `starts_` answers only for this one and some before it.
  std::optional<Key> onlyFor_;
  bool ranOutOfTime_ = false;
};

}  // namespace muster::insight::explain
