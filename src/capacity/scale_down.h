#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "capacity/board.h"

namespace muster::capacity {

struct ScaleDownRules {
  double utilizationThreshold = 0.5;
  double gpuUtilizationThreshold = 0.5;
  bool ignoreDaemonSetsUtilization = false;
  bool skipNodesWithLocalStorage = true;
  // Nodes that were unneeded last time. They are judged first, which keeps the choice steady.
  std::set<std::string, std::less<>> unneededBefore;
  // Nodes whose pods lately fitted nowhere else. They are judged last.
  std::set<std::string, std::less<>> stuckBefore;
  // How many nodes' pods one call tries to place elsewhere. Empty nodes do not count.
  int maxDrainsTried = 100;
};

enum class Blocker : std::uint8_t {
  None,
  Starting,
  Booked,
  Disabled,
  RollingOut,
  Utilized,
  NotSafeToEvict,
  NoController,
  SystemPod,
  LocalStorage,
  DisruptionBudget,
  GroupMinimum,
  ClusterMinimum,
  NoPlaceForPod,
  // The pods of an unneeded node would move here.
  Destination,
  // Past `maxDrainsTried`.
  NotTried,
};

struct Verdict {
  std::string node;
  std::string group;
  Blocker blocker = Blocker::None;
  // Names the pod, budget or minimum. Empty if nothing blocks.
  std::string reason;
  double utilization = 0;
  // An unready node has its own waiting time.
  bool unready = false;
  // What a drain must evict. Empty for an empty node.
  Shared<api::ClusterPod> evict;

  bool unneeded() const { return blocker == Blocker::None; }
};

// One verdict for each node of a group that is not leaving. The unneeded ones can all go together,
// and so can any part of them. Waiting times are the caller's.
std::vector<Verdict> judgeNodes(const Board& board, const ScaleDownRules& rules);

}  // namespace muster::capacity
