#pragma once

#include <optional>
#include <string>

#include "api/pause.h"
#include "cli/command.h"
#include "kube/session.h"

namespace muster::cli {

// `ns` is muster's own.
Result<std::optional<api::Pause>> fetchPause(kube::Session& session, const std::string& ns);
// For commands that need the leader to act. It succeeds for a user who may not look.
Result<> checkNotPaused(kube::Session& session);

void declarePause(Command& root);

}  // namespace muster::cli
