#pragma once

#include <memory>
#include <string>

#include "api/resource.h"
#include "api/workload.h"

// What a manager has put on a worker, and to which Workload it belongs.
namespace muster::multikueue {

// An annotation on each such object.
inline constexpr const char* kAttempt = "muster.dev/dispatch";

// Differs after each eviction, so that nothing left from an earlier run passes for the present one.
std::string attemptOf(const api::Workload& workload);
// What Kueue has sent names no attempt, and counts as the present one.
bool isOfAttempt(const api::ObjectMeta& remote, const api::Workload& workload);

// An annotation on a Workload's copy. A reservation can end without an eviction, and the Workload
// can then be edited.
inline constexpr const char* kReservedAt = "muster.dev/reserved-at";

std::string reservedAt(const api::Workload& workload);
bool isOfReservation(const api::ObjectMeta& copy, const api::Workload& workload);

// A job, pod, StatefulSet or LeaderWorkerSet on a worker.
struct Remote {
  api::Resource kind;
  api::ObjectMeta metadata;
  // Both are JSON. The second holds the fields that follow edits on the manager.
  std::string status;
  std::string forwarded;
  // Empty for what a job's controller has made there with the job's labels.
  std::string workload;
};

using RemotePtr = std::shared_ptr<const Remote>;

Remote readRemote(const api::Resource& kind, const Json& object);
// Whether it was made from this very object, under the present attempt.
bool standsFor(const Remote& remote, const api::ObjectMeta& original,
               const api::Workload& workload);

}  // namespace muster::multikueue
