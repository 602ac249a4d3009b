#include "multikueue/remote.h"

#include <fmt/format.h>

#include "api/multikueue.h"
#include "api/well_known.h"
#include "jobs/gated/marks.h"
#include "jobs/naming.h"
#include "lifecycle/dispatch.h"
#include "lifecycle/state.h"
#include "multikueue/mirror.h"

namespace muster::multikueue {
namespace {

std::string workloadBehind(const api::Resource& kind, const api::ObjectMeta& remote) {
  if (remote.controller() != nullptr) return {};
  const Uid origin{std::string(lookup(remote.annotations, api::multikueue::kOriginUid))};
  if (kind == jobs::gated::kStatefulSet.resource) {
    return jobs::generatedWorkloadName(kind, remote.key.name, origin);
  }
  // It comes and goes with its first group.
  if (kind == jobs::gated::kLeaderWorkerSet.resource) {
    return jobs::generatedWorkloadName(kind, remote.key.name + "-0", origin);
  }
  return std::string(jobs::prebuiltWorkloadName(remote));
}

bool isAbsentOr(const StringMap& annotations, const char* key, std::string_view value) {
  const std::string_view found = lookup(annotations, key);
  return found.empty() || found == value;
}

}  // namespace

std::string attemptOf(const api::Workload& workload) {
  return fmt::format("{}/{}", workload.metadata.uid.text, lifecycle::evictionsOf(workload.status));
}

bool isOfAttempt(const api::ObjectMeta& remote, const api::Workload& workload) {
  return isAbsentOr(remote.annotations, kAttempt, attemptOf(workload));
}

std::string reservedAt(const api::Workload& workload) {
  const api::Condition* reserved =
      lifecycle::trueCondition(workload.status, api::conditions::kQuotaReserved);
  return reserved != nullptr ? formatTime(reserved->lastTransitionTime) : "";
}

bool isOfReservation(const api::ObjectMeta& copy, const api::Workload& workload) {
  return isAbsentOr(copy.annotations, kReservedAt, reservedAt(workload));
}

Remote readRemote(const api::Resource& kind, const Json& object) {
  Remote remote{.kind = kind,
                .metadata = api::readMetadata(object),
                .status = serialize(at(object, "status")),
                .forwarded = serialize(forwardedFields(kind, object))};
  remote.workload = workloadBehind(kind, remote.metadata);
  return remote;
}

bool standsFor(const Remote& remote, const api::ObjectMeta& original,
               const api::Workload& workload) {
  return remote.metadata.key == original.key && isOfAttempt(remote.metadata, workload) &&
         isAbsentOr(remote.metadata.annotations, api::multikueue::kOriginUid, original.uid.text);
}

}  // namespace muster::multikueue
