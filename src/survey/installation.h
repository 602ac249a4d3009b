#pragma once

#include <optional>
#include <string>

#include "api/pause.h"
#include "kube/session.h"

// Where muster is installed, and whether it is paused.
namespace muster::survey {

// Its default namespace if the user may not know. It fails if muster is not installed.
Result<std::string> namespaceOfMuster(kube::Session& session);
// `ns` is muster's own.
Result<std::optional<api::Pause>> fetchPause(kube::Session& session, const std::string& ns);
// None is known to a user who may not look.
std::optional<api::Pause> knownPause(kube::Session& session);

}  // namespace muster::survey
