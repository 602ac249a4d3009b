#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/workload.h"
#include "engine/inquiry.h"

// What `muster explain` says of a job. Other Workloads appear only as a `Party`, never in a
// sentence, so that leaving out their names leaves no trace of them.
namespace muster::insight::explain {

using WorkloadPtr = std::shared_ptr<const api::Workload>;

struct Party {
  // Empty where only its namespace or its ClusterQueue is known.
  Key workload;
  // Both empty for a Workload with no job.
  std::string ownerKind;
  std::string ownerName;
  std::string clusterQueue;
};

Party partyOf(const api::Workload& workload, std::string clusterQueue);

// What was asked about, as the caches have it.
struct Subject {
  std::string kind;
  Key key;
  // Null if it has none. The next three then say how it stands.
  WorkloadPtr workload;
  std::string state;
  std::string reason;
  std::string message;
  // Of a kind that has several, such as a Deployment.
  std::vector<std::string> otherWorkloads;
  bool podsReady = true;
  std::string podSelector;
  // The Workload that preempted it, if that has been deleted since.
  std::optional<Party> formerPreemptor;
  bool submitted = true;
};

struct Estimate {
  std::optional<Time> start;
  std::optional<Time> end;
  // Of the start: Now, Limits, History or Unknown. Empty if it is not waiting to start.
  std::string basis;
  std::string restsOn;
};

struct Holder {
  Party party;
  ResourceList holds;
  std::optional<Time> end;
  bool leaving = false;
};

// The first few of many.
struct Holders {
  std::vector<Holder> first;
  std::size_t more = 0;
};

struct Change {
  enum class By { User, Administrator };

  By by = By::User;
  // Such as FewerPods, for scripts.
  std::string type;
  std::string message;
};

struct Eviction {
  std::optional<Time> time;
  std::string reason;
  std::string message;
  std::optional<Party> preemptor;
  // Of any kind, this one included.
  std::int64_t count = 0;
};

struct Explanation {
  Subject subject;
  Time asOf;
  std::string state;
  std::string reason;
  std::string message;
  std::optional<Time> since;
  std::string clusterQueue;
  ResourceList requests;
  // From 1, and how many wait in the ClusterQueue.
  std::optional<std::size_t> position;
  std::size_t waiting = 0;
  Estimate estimate;
  std::vector<engine::Shortfall> shortfalls;
  // The Workload that must start first.
  std::optional<Party> behind;
  Holders holders;
  Holders victims;
  std::vector<Change> changes;
  std::optional<Eviction> eviction;
};

// One line of the list of estimates.
struct Row {
  WorkloadPtr workload;
  std::string state;
  std::string clusterQueue;
  std::optional<std::size_t> position;
  Estimate estimate;
};

using Namespaces = std::set<std::string>;

// Those from which it would name a Workload other than its subject.
Namespaces namespacesNamedIn(const Explanation& explanation);
// A party outside `readable` is hidden.
Json toJson(const Explanation& explanation, const Namespaces& readable);
Json toJson(const Row& row);

}  // namespace muster::insight::explain
