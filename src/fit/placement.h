#pragma once

#include <span>

#include "api/pod_template.h"

// Whether a pod's constraints let it onto a node, resources aside.
namespace muster::fit {

bool tolerates(const api::Toleration& toleration, const api::Taint& taint);

// The first NoSchedule or NoExecute taint that neither list tolerates, or null.
const api::Taint* untoleratedTaint(std::span<const api::Taint> taints,
                                   std::span<const api::Toleration> tolerations,
                                   std::span<const api::Toleration> added = {});

// Whether the node selector and required affinity may match a node of which only some labels are
// known, as with a flavor. A constraint on any other key is taken to hold.
bool mayMatchLabels(const api::PodShape& pod, const StringMap& knownLabels);

}  // namespace muster::fit
