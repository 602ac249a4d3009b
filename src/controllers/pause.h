#pragma once

#include <functional>
#include <optional>

#include "api/config.h"
#include "api/pause.h"

namespace muster::controllers {

struct Cluster;
struct Context;

// As the cache of Namespaces has it.
std::optional<api::Pause> pauseOf(const Cluster& cluster, const api::Config& config);
bool isPaused(const Context& context);
// Calls back whenever a pause begins or ends, for as long as the caches live.
void onPauseChange(Context& context, std::function<void()> changed);
// Logs the pause in force and each change, and confirms them in events for `muster pause`.
void announcePauses(Context& context);

}  // namespace muster::controllers
