#pragma once

#include <string>

#include "api/resource.h"
#include "api/workload.h"
#include "jobs/job.h"

// The objects that a manager creates on a worker. Each is made from the whole stored object.
namespace muster::multikueue {

struct Sender {
  const api::Workload& workload;
  const std::string& origin;
  // The Workload's copy, once a worker has admitted it.
  const api::Workload* admitted = nullptr;
};

Json copyOfWorkload(const Json& stored, const Sender& sender);
// As its owner wrote it, without what the manager's own start has added. `joined` has what the job
// refers to, as its adapter needs it.
Json copyOfJob(const jobs::Job& job, Json joined, const Sender& sender);
// For a pod, a StatefulSet or a LeaderWorkerSet.
Json copyOfGated(const api::Resource& kind, const Json& stored, const Sender& sender);

}  // namespace muster::multikueue
