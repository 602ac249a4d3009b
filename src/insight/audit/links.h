#pragma once

#include <map>
#include <set>
#include <vector>

#include "insight/audit/evidence.h"

namespace muster::insight {

using Pods = std::vector<const PodRecord*>;

// Which pods run under which Workload. It points into the evidence.
struct Links {
  // A pod with devices that no Workload was found for.
  struct Loose {
    const PodRecord* pod = nullptr;
    // The owner at which the search ended because its kind was not read, or null.
    const api::OwnerReference* unread = nullptr;
  };

  // In the order of the evidence's Workloads.
  std::vector<Pods> pods;
  std::vector<Loose> loose;
  // For the next slice of an elastic job, the one whose quota it is to take over.
  std::map<const WorkloadRecord*, const WorkloadRecord*> replaces;
};

// Follows owner UIDs up from each pod. Names count only where no UID contradicts them.
Links linkPods(const Evidence& evidence);
// Whether a loose pod could turn out to be the Workload's, were its unread owner known.
bool mayBelongTo(const Links::Loose& loose, const WorkloadRecord& workload);
// The kinds of owner that are worth reading and have not been, each with an apiVersion.
std::map<GroupKind, std::string> unreadOwnerKinds(const Evidence& evidence);

}  // namespace muster::insight
