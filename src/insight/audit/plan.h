#pragma once

#include <optional>
#include <string>
#include <vector>

#include "insight/audit/verdict.h"

namespace muster::insight {

struct ReclaimOptions {
  bool idle = false;
  // Also delete pods that are stuck on a dead node.
  bool force = false;
};

// What `muster reclaim` does about one Workload.
struct Remedy {
  enum class Action { None, Deactivate, Delete };

  struct Pod {
    std::string name;
    Uid uid;
  };

  Key workload;
  Uid uid;
  ResourceVersion version;
  std::string owner;
  State state = State::Unknown;
  std::string evidence;
  Action action = Action::None;
  // To be deleted with no grace period.
  std::vector<Pod> pods;
  Devices frees;
  // What else follows, or why there is nothing to do.
  std::string remark;

  bool acts() const { return action != Action::None || !pods.empty(); }
};

const char* nameOf(Remedy::Action action);
// Whether a plan for all Workloads should mention this one.
bool deservesMention(const Verdict& verdict, const Evidence& evidence);
Remedy remedyFor(const Verdict& verdict, const Evidence& evidence, const ReclaimOptions& options);

}  // namespace muster::insight
