#include "controllers/pause.h"

#include "controllers/runtime/context.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

void announcePause(Context& context) {
  const auto own = context.cluster.namespaces.find({"", context.config.ns});
  if (!own) return;
  const std::optional<api::Pause> pause = api::readPause(own->metadata);
  // The version keeps one pause's event apart from the next one's.
  const api::Event event{
      pause ? api::kPausedEvent : api::kResumedEvent,
      fmt::format("muster is {} (version {})", pause ? api::describe(*pause) : "no longer paused",
                  own->metadata.resourceVersion.text())};
  log::warning("{}", event.message);
  context.events.record(api::kNamespaces, own->metadata, event);
}

}  // namespace

std::optional<api::Pause> pauseOf(const Cluster& cluster, const api::Config& config) {
  const auto own = cluster.namespaces.find({"", config.ns});
  return own ? api::readPause(own->metadata) : std::nullopt;
}

bool isPaused(const Context& context) {
  return pauseOf(context.cluster, context.config).has_value();
}

void onPauseChange(Context& context, std::function<void()> changed) {
  context.cluster.namespaces.onChange([&config = context.config, changed = std::move(changed)](
                                          const auto& before, const auto& after) {
    if ((after ? after : before)->metadata.key.name != config.ns) return;
    const auto paused = [](const auto& ns) { return ns && api::readPause(ns->metadata); };
    if (paused(before) != paused(after)) changed();
  });
}

void announcePauses(Context& context) {
  if (context.mirrors) return;
  if (isPaused(context)) announcePause(context);
  onPauseChange(context, [&context] { announcePause(context); });
}

}  // namespace muster::controllers
