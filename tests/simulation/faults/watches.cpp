#include "tests/simulation/faults/watches.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::simulation {

Watches::Watches(Timeline& timeline, ModelServer& server, Process& process, const Weather& weather)
    : timeline_(timeline), server_(server), process_(process), weather_(weather) {
  server_.onChange([this](const Change& change) {
    for (const StreamPtr& stream : streams_) offer(stream, change.after->revision);
  });
}

net::Handle Watches::open(const kube::Request& request,
                          std::function<void(std::string_view)> onEvent,
                          std::function<void(kube::Reply)> ended) {
  const auto stream = std::make_shared<Stream>(
      Stream{request.resource.plural, Filter(request), std::move(onEvent), std::move(ended)});
  stream->byLabel = !request.labelSelector.empty();
  const Revision start = std::stoull(request.resourceVersion.text());
  noteTold(*stream, start);
  if (timeline_.chance(weather_.unreachable)) {
    process_.post(1ms, [=, this] { end(stream, {.failure = "connection refused"}); });
  } else if (start < server_.oldestRevision()) {
    process_.post(1ms, [=, this] { expire(stream); });
  } else {
    streams_.push_back(stream);
    for (Revision next = start + 1; next <= server_.revision(); ++next) offer(stream, next);
    bookmarkLater(stream);
    process_.post(request.timeout, [=, this] {
      if (!stream->silent) end(stream, {.code = 200});
    });
  }
  return net::Handle([this, stream] { close(stream); });
}

void Watches::offer(const StreamPtr& stream, Revision revision) {
  if (server_.changeAt(revision).after->resource.plural != stream->plural) return;
  stream->backlog.push_back(revision);
  flushSoon(stream);
}

void Watches::flushSoon(const StreamPtr& stream) {
  if (stream->silent || std::exchange(stream->flushing, true)) return;
  const bool stale = timeline_.chance(weather_.staleWatch);
  const Duration lag = timeline_.between(0ms, stale ? timeline_.pick({1s, 5s, 25s}) : 8ms);
  if (stale) {
    timeline_.note(process_.name(), "! {} lag by {}", stream->plural, formatDuration(lag));
  }
  process_.post(lag, [=, this] {
    stream->flushing = false;
    if (timeline_.chance(weather_.brokenWatch)) {
      timeline_.note(process_.name(), "! the watch of {} breaks", stream->plural);
      end(stream, {.failure = "connection reset"});
    } else if (timeline_.chance(weather_.silentWatch)) {
      timeline_.note(process_.name(), "! the watch of {} falls silent", stream->plural);
      stream->silent = true;
    } else {
      flush(stream, timeline_.between(1, 2 * static_cast<int>(stream->backlog.size())));
    }
  });
}

void Watches::flush(const StreamPtr& stream, std::size_t count) {
  for (; count > 0 && !stream->closed && !stream->backlog.empty(); --count) {
    const Revision revision = stream->backlog.front();
    stream->backlog.pop_front();
    noteTold(*stream, revision);
    const std::string line = stream->filter.eventFor(server_.changeAt(revision));
    if (!line.empty()) stream->onEvent(line);
  }
  if (!stream->closed && !stream->backlog.empty()) flushSoon(stream);
}

void Watches::bookmarkLater(const StreamPtr& stream) {
  process_.post(1min, [=, this] {
    if (stream->closed || stream->silent) return;
    bookmarkLater(stream);
    if (!stream->backlog.empty()) return;
    noteTold(*stream, server_.revision());
    stream->onEvent(
        fmt::format(R"({{"type":"BOOKMARK","object":{{"metadata":{{"resourceVersion":"{}"}}}}}})",
                    server_.revision()));
  });
}

void Watches::expire(const StreamPtr& stream) {
  if (stream->closed) return;
  stream->onEvent(R"({"type":"ERROR","object":)" +
                  refusal(410, "Expired", "too old resource version").body + "}");
  end(stream, {.code = 200});
}

void Watches::breakAll() {
  for (const StreamPtr& stream : streams_) {
    stream->silent = true;
    process_.post(1ms, [=, this] { end(stream, {.failure = "connection reset"}); });
  }
}

void Watches::end(const StreamPtr& stream, kube::Reply reply) {
  if (stream->closed) return;
  close(stream);
  stream->ended(std::move(reply));
}

void Watches::close(const StreamPtr& stream) {
  stream->closed = true;
  std::erase(streams_, stream);
}

void Watches::noteTold(const Stream& stream, Revision revision) {
  if (!stream.byLabel) told_[stream.plural][timeline_.now()] = revision;
}

std::optional<Revision> Watches::toldOf(const api::Resource& resource, Time moment) const {
  const auto kind = told_.find(resource.plural);
  if (kind == told_.end()) return std::nullopt;
  const auto later = kind->second.upper_bound(moment);
  if (later == kind->second.begin()) return std::nullopt;
  return std::prev(later)->second;
}

bool Watches::anySilent() const {
  return std::any_of(streams_.begin(), streams_.end(),
                     [](const StreamPtr& stream) { return stream->silent; });
}

}  // namespace muster::simulation
