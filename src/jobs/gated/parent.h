#pragma once

#include <cstdint>

#include "jobs/gated/marks.h"
#include "jobs/kinds/roles.h"

namespace muster::jobs::gated {

// A StatefulSet or a LeaderWorkerSet.
struct Parent {
  // Its metadata, and the pod sets of one group.
  Job job;
  // How many groups it wants. A StatefulSet is one group, or none when it has no replicas.
  std::int32_t groups = 0;
};

// The roles of one group. A Deployment's is one pod.
Roles rolesOf(const Kind& kind, const Json& object);
Parent readParent(const Kind& kind, const Json& object);

}  // namespace muster::jobs::gated
