#pragma once

#include <optional>
#include <string>

#include "api/meta.h"

namespace muster::api {

// An administrator's halt of every decision. It is stored in annotations of muster's Namespace,
// which each replica watches and a new leader reads before it decides anything.
struct Pause {
  // Each may be missing where the annotations were set by hand.
  std::string by;
  std::optional<Time> since;
  std::string reason;

  bool operator==(const Pause&) const = default;
};

// The leader's events on that Namespace, which tell that it has seen a change.
inline constexpr const char* kPausedEvent = "Paused";
inline constexpr const char* kResumedEvent = "Resumed";

std::optional<Pause> readPause(const ObjectMeta& ownNamespace);
// The merge patch that stores a pause, or lifts one.
Json pausePatch(const std::optional<Pause>& pause);
// Such as "paused since 2026-01-02T03:04:05Z by ada: etcd is slow".
std::string describe(const Pause& pause);
// For those whose jobs wait, who need not learn an administrator's name.
std::string waitingMessage(const Pause& pause);

}  // namespace muster::api
