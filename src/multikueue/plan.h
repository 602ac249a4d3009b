#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/advance.h"
#include "multikueue/remote.h"

// Where one Workload and its job should be. The job is created only on the worker that the stored
// Workload names, so no crash can leave it in two.
namespace muster::multikueue {

// What the manager sees of the Workload on one worker.
struct Sight {
  std::string cluster;
  bool connected = false;
  // Absent while it is connected, and until the first attempt has failed.
  std::optional<Time> lostSince;
  // Why it is not connected, or why it refused the last write.
  std::string trouble;
  // It has refused that write for a while.
  bool refuses = false;
  std::shared_ptr<const api::Workload> copy;
  std::vector<RemotePtr> objects;
};

// What the Workload stands for.
struct Subject {
  // Null while that is not known, or if it is unfit.
  const api::Resource* kind = nullptr;
  // Why it can never run in another cluster, or empty.
  std::string unfit;
  // Its own controller here writes its status, which therefore says nothing of the copy.
  bool keepsOwnStatus = false;
  // For a later group of a LeaderWorkerSet: where the first one runs, or empty.
  std::optional<std::string> follows;
};

struct Case {
  const api::Workload& workload;
  const api::Config& config;
  Time now;
  const api::AdmissionCheckState& check;
  // Those of the check's MultiKueueConfig, in its order.
  std::vector<std::string> clusters;
  // One for each worker that is known, that the check lists or that the Workload names.
  std::vector<Sight> sights;
  Subject subject;
  // The manager's API server has refused the job's status for a while.
  bool statusRefused = false;

  // Null if there is none.
  const Sight* sightOf(const std::string& cluster) const;
};

// What a worker should hold.
enum class Order {
  Nothing,
  // The Workload's copy, and no job.
  Offer,
  Run,
};

struct Plan {
  lifecycle::Dispatch dispatch;
  // One for each sight.
  std::vector<Order> orders;
  std::optional<Time> lookAgain;
};

Plan planFor(const Case& given);

}  // namespace muster::multikueue
