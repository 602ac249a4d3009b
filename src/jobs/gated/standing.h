#pragma once

#include <optional>
#include <vector>

#include "jobs/gated/group.h"
#include "jobs/workload_for_job.h"

// What a group means for its Workload.
namespace muster::jobs::gated {

struct Standing {
  std::optional<Ending> ending;
  bool podsReady = false;
  std::vector<api::ReclaimablePod> reclaimablePods;
  // Only for a group that its creator fills.
  std::optional<bool> lacksPods;
  // Its pods are there, and ask for what the Workload asks for.
  bool admissible = false;
  // Some pod has lost its gate.
  bool started = false;
  // No pod lives, and none can still lose its gate under the admission that has ended.
  bool vacated = false;
  // The Workload is of no more use, or holds quota for something else than the pods need.
  bool unwanted = false;
  // It holds no quota, and should be rewritten from the blueprint.
  bool outdated = false;
  // The Workload's owners, if they must change.
  std::optional<std::vector<const Member*>> owners;
  // When time alone changes one of these.
  std::optional<Time> lookAgain;
};

// The group must have a Workload.
Standing standingOf(const Group& group, const std::optional<Blueprint>& blueprint);

// `objects` are the blueprint's samples, or else the parent, as the server holds them.
Json newGroupWorkload(const Group& group, const Blueprint& blueprint,
                      const std::vector<const Json*>& objects, const Priority& priority,
                      const api::Config& config);
Json ownersPatch(const std::vector<const Member*>& owners);

}  // namespace muster::jobs::gated
