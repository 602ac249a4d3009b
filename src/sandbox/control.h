#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "sandbox/plan.h"

// Acts on components from outside the supervisor.
namespace muster::sandbox {

// Asks until the answer is true or an error. `what` completes "gave up waiting for".
Result<> waitFor(std::string_view what, Duration patience,
                 const std::function<Result<bool>()>& done);
// From now on SIGINT, SIGTERM and SIGHUP only make waitFor() fail, so that its caller can clean up.
void failWaitsOnInterrupt();

// Starts those that do not run, and waits until all are ready.
Result<> startComponents(const Folder& folder, const std::vector<Component>& components);
// Sends SIGTERM, and SIGKILL after `grace`. It waits even when interrupted.
Result<> endProcess(const ProcessId& process, Duration grace);
// Ends the supervisor and all of its components.
Result<> endAll(const Folder& folder);

}  // namespace muster::sandbox
