#pragma once

#include <map>
#include <string>

#include "base/result.h"
#include "sandbox/folder.h"
#include "sandbox/process.h"

namespace muster::sandbox {

inline constexpr const char* kSupervisor = "supervisor";

// The latest process of a component.
struct Run {
  ProcessId process;
  // How it ended. Empty until the supervisor has seen that.
  std::string ending;
};

// By component, and for the supervisor itself.
using Runs = std::map<std::string, Run, std::less<>>;

Runs readRuns(const Folder& folder);

// Is the parent of every component, which all die with it. It runs those that are wanted. One that
// fails is started again; one that is killed or ends well is no longer wanted.
//
// It returns on SIGTERM, when the folder is deleted, or when stdin closes before a byte has come.
// `up` holds the other end and sends that byte once all is ready, so however `up` dies, a sandbox
// that is half started goes with it.
Result<> supervise(const Folder& folder);

}  // namespace muster::sandbox
