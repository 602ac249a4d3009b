#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "sandbox/folder.h"
#include "sandbox/plan.h"

// A real Kubernetes control plane on loopback, with simulated nodes. These calls block.
namespace muster::sandbox {

// Returns once everything is ready, and tells of its progress on stderr. If it fails or is
// interrupted, only the folder stays, for its logs. On a sandbox that is up with the same options,
// it starts what has stopped.
Result<> up(const Folder& folder, const Options& options);

// Ends every process and deletes the folder. It is no error if there is no sandbox.
Result<> down(const Folder& folder);

bool isUp(const Folder& folder);
// The files, the ports and each component's process. An error if the sandbox is not up.
Result<Json> status(const Folder& folder);

// Returns once the component is ready, which it may have been all along.
Result<> start(const Folder& folder, const std::string& component);
// Sends SIGTERM, then SIGKILL if that is not enough, and returns once the process has ended.
Result<> stop(const Folder& folder, const std::string& component);

}  // namespace muster::sandbox
