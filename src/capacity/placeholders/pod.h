#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "api/pod_view.h"
#include "api/provisioning.h"
#include "api/scaling.h"

// The pod that stands in for one of a gang's: it needs the same room, and does nothing.
namespace muster::capacity::placeholders {

// The part of a pod's spec that a placeholder copies. It shares no storage with `spec`.
Json schedulingFields(const Json& spec);

// Without its name. `fields` are the scheduling fields of the pod set with the index `set`, and
// `pods` has the view of each pod set.
Json makePod(const api::ProvisioningRequest& request, std::size_t set, const Json& fields,
             std::span<const api::PodViewPtr> pods, const api::PlaceholderSettings& settings);

// The same in every step, so that a repeated create makes no second pod.
std::string podName(const api::ObjectMeta& request, std::size_t set, int number);

// The UID of the request that a placeholder belongs to. Null for any other pod.
const Uid* requestOf(const api::ClusterPod& pod);

}  // namespace muster::capacity::placeholders
