#include "api/pause.h"

namespace muster::api {
namespace {

constexpr const char* kPausedAnnotation = "muster.dev/paused";
constexpr const char* kPausedByAnnotation = "muster.dev/paused-by";
constexpr const char* kPausedSinceAnnotation = "muster.dev/paused-since";
constexpr const char* kPauseReasonAnnotation = "muster.dev/pause-reason";

std::string withPauseReason(std::string text, const Pause& pause) {
  if (!pause.reason.empty()) text += ": " + pause.reason;
  return text;
}

}  // namespace

std::optional<Pause> readPause(const ObjectMeta& ownNamespace) {
  const StringMap& marks = ownNamespace.annotations;
  if (lookup(marks, kPausedAnnotation) != "true") return std::nullopt;
  Pause pause{.by = std::string(lookup(marks, kPausedByAnnotation)),
              .reason = std::string(lookup(marks, kPauseReasonAnnotation))};
  if (const auto since = parseTime(lookup(marks, kPausedSinceAnnotation))) pause.since = *since;
  return pause;
}

Json pausePatch(const std::optional<Pause>& pause) {
  Json patch;
  const auto set = [&](const char* name, const std::string& value) {
    ensure(patch, "metadata", "annotations", name) = value.empty() ? Json() : Json(value);
  };
  const Pause stored = pause.value_or(Pause{});
  set(kPausedAnnotation, pause ? "true" : "");
  set(kPausedByAnnotation, stored.by);
  set(kPausedSinceAnnotation, stored.since ? formatTime(*stored.since) : "");
  set(kPauseReasonAnnotation, stored.reason);
  return patch;
}

std::string describe(const Pause& pause) {
  std::string text = "paused";
  if (pause.since) text += " since " + formatTime(*pause.since);
  if (!pause.by.empty()) text += " by " + pause.by;
  return withPauseReason(std::move(text), pause);
}

std::string waitingMessage(const Pause& pause) {
  return withPauseReason("An administrator has paused admission for the whole cluster", pause);
}

}  // namespace muster::api
