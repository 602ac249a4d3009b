#include "cli/read_only_server.h"

#include "base/json.h"
#include "base/json_buffer.h"

namespace muster::cli {

net::Handle ReadOnlyServer::send(kube::Request request, std::function<void(kube::Reply)> done) {
  if (request.verb == kube::Verb::Get || request.verb == kube::Verb::List) {
    return server_.send(std::move(request), std::move(done));
  }
  if (onWrite) onWrite(request);
  // Unlike a refusal, a conflict leaves an admission charged, as if it had been made.
  return scheduler_.after({}, [done = std::move(done)] { done({.code = 409}); });
}

net::Handle ReadOnlyServer::watch(kube::Request request,
                                  std::function<void(std::string_view)> onEvent,
                                  std::function<void(kube::Reply)> ended) {
  if (lag_ == Duration(0)) {
    return server_.watch(std::move(request), std::move(onEvent), std::move(ended));
  }
  auto listener = std::make_shared<Listener>(std::move(onEvent));
  const std::weak_ptr<Listener> weak = listener;
  // What is still held when a watch ends is dropped. The next watch starts before it.
  auto stream = std::make_shared<net::Handle>(server_.watch(
      std::move(request), [this, weak](std::string_view line) { hold(weak, line); },
      [weak, ended = std::move(ended)](kube::Reply reply) {
        if (const auto live = weak.lock()) *live = nullptr;
        ended(std::move(reply));
      }));
  return net::Handle([listener, stream] { *stream = {}; });
}

void ReadOnlyServer::hold(std::weak_ptr<Listener> listener, std::string_view line) {
  const auto event = parseStoredJson(line);
  ResourceVersion version;
  if (event) version = {asText(at(*event, "object", "metadata", "resourceVersion"))};
  // An error has no version, and must not be lost when the watch then ends.
  if (version.empty()) {
    if (const auto live = listener.lock(); live && *live) (*live)(line);
    return;
  }
  if (held_.empty()) next_ = scheduler_.after(lag_, [this] { playNext(); });
  held_.emplace(std::move(version),
                HeldEvent{scheduler_.monotonic() + lag_, std::move(listener), std::string(line)});
}

void ReadOnlyServer::playNext() {
  const Duration early = held_.begin()->second.due - scheduler_.monotonic();
  if (early <= Duration(0)) {
    const HeldEvent event = std::move(held_.extract(held_.begin()).mapped());
    if (const auto listener = event.listener.lock(); listener && *listener) {
      if (beforeEvent) beforeEvent();
      (*listener)(event.line);
    }
  }
  if (!held_.empty())
    next_ = scheduler_.after(std::max(early, Duration(0)), [this] { playNext(); });
}

}  // namespace muster::cli
