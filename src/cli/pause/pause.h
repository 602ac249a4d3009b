#pragma once

#include "cli/command.h"
#include "kube/session.h"

namespace muster::cli {

// For commands that need the leader to act. It succeeds for a user who may not look.
Result<> checkNotPaused(kube::Session& session);

void declarePause(Command& root);

}  // namespace muster::cli
