#include "jobs/gated/parent.h"

#include <algorithm>

#include "api/well_known.h"
#include "base/field_path.h"
#include "jobs/reading.h"

namespace muster::jobs::gated {

Roles rolesOf(const Kind& kind, const Json& object) {
  Roles roles(object);
  if (&kind != &kLeaderWorkerSet) {
    roles.add(api::kMainPodSet, &kind == &kStatefulSet ? roles.count("spec.replicas") : 1,
              "spec.template");
    roles.all.back().ranking = {"apps.kubernetes.io/pod-index"};
    return roles;
  }
  const std::string group = "spec.leaderWorkerTemplate";
  const std::int32_t size = std::max(roles.count(group + ".size"), 1);
  if (atPath(object, group + ".leaderTemplate").is_null()) {
    roles.add(api::kMainPodSet, size, group + ".workerTemplate");
  } else {
    roles.add("leader", 1, group + ".leaderTemplate");
    roles.add("worker", size - 1, group + ".workerTemplate");
  }
  roles.all.back().ranking = {kLeaderSetWorker};
  return roles;
}

Parent readParent(const Kind& kind, const Json& object) {
  Roles roles = rolesOf(kind, object);
  Parent parent{.job = {.metadata = api::readMetadata(object), .podSets = roles.podSets()},
                .groups = int32Or(at(object, "spec", "replicas"), 1)};
  if (!roles.faults.empty()) parent.job.problem = roles.faults.front();
  if (&kind == &kStatefulSet) parent.groups = std::min(parent.groups, 1);
  return parent;
}

}  // namespace muster::jobs::gated
