#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/config.h"
#include "api/queues.h"
#include "api/workload.h"

namespace muster::lifecycle {

struct Cause {
  std::string reason;
  std::string message;

  bool operator==(const Cause&) const = default;
};

// What the job behind a Workload says.
struct JobFacts {
  // Why the Workload is over, if it is.
  std::optional<Cause> ending;
  bool podsReady = false;
  std::vector<api::ReclaimablePod> reclaimablePods;
  // The counts may also fall while quota is held, since the ledger has been asked about that.
  bool restarts = false;
  // For a group of pods: it lacks some, which only their creator can replace.
  std::optional<bool> lacksPods;
};

struct Preemption {
  std::string reason;
  Uid preemptor;
  std::string clusterQueue;
  // Its job as KIND/NAME, if that is in the victim's namespace. Any other is not the victim's to
  // know.
  std::string neighbour;
};

// What a reclaim policy has decided about one version of a Workload.
struct Reclaim {
  Uid uid;
  ResourceVersion version;
  bool deactivate = false;
  std::string message;
};

// A change to where a reservation's pods go, or why one that is needed cannot be made.
struct Relocation {
  std::optional<api::Admission> admission;
  // Empty for a placement that was delayed.
  std::vector<std::string> failedNodes;
  std::string message;

  bool operator==(const Relocation&) const = default;
};

// What the engine has decided and the stored Workload does not show yet.
struct Verdicts {
  const api::Admission* admit = nullptr;
  const Preemption* preempt = nullptr;
  const Reclaim* reclaim = nullptr;
  const Relocation* relocation = nullptr;
  // Why an admission whose job has not started cannot stand, or empty.
  std::string withdraw;
  std::optional<Cause> wait;
  std::vector<api::PodSetRequest> resourceRequests;
};

// If this check asks for a retry, the Workload goes without these flavors for a while.
struct Fallback {
  std::string check;
  std::vector<std::string> flavors;
  Duration span{};
};

// What MultiKueue says of a Workload that runs, or is to run, in another cluster.
struct Dispatch {
  // The workers to which it is offered. Absent if another controller says that.
  std::optional<std::vector<std::string>> nominated;
  // The worker that has admitted it, while the Workload does not name that yet.
  std::optional<std::string> winner;
  std::optional<api::AdmissionCheckState> answer;
  // Its pods may still be on the worker.
  bool occupies = false;
  // Each is set only where the job here cannot tell.
  std::optional<bool> podsReady;
  std::optional<Cause> ending;
};

struct Facts {
  const api::Workload& workload;
  const api::Config& config;
  Time now;
  // Absent for a Workload that its creator runs.
  std::optional<JobFacts> job;
  // No pod lives, and the job cannot make another.
  bool vacated = false;
  // Null if missing. With a reservation, the ClusterQueue is the one that holds it.
  const api::LocalQueue* localQueue = nullptr;
  const api::ClusterQueue* clusterQueue = nullptr;
  Verdicts verdicts;
  // What the checks that muster itself answers now say. Their times and counts are not read.
  std::vector<api::AdmissionCheckState> answers;
  std::vector<Fallback> fallbacks;
  // Nothing is admitted, evicted or deactivated. What has been decided runs its course.
  bool paused = false;
  const Dispatch* dispatch = nullptr;
};

// The one next write to a Workload.
struct Step {
  enum class Action {
    None,
    // Write `status`. A decision is urgent; a reason only tells why it waits.
    Decide,
    Explain,
    // Set spec.active to false.
    Deactivate,
    RemoveFinalizer,
    // Retention has run out.
    Delete,
    DeleteJob,
  };

  Action action = Action::None;
  api::WorkloadStatus status;
  // To record once the write is done.
  std::vector<api::Event> events;
  std::optional<Time> lookAgain;
};

// Takes a Workload as far through its life as one write can.
Step advance(const Facts& facts);

}  // namespace muster::lifecycle
