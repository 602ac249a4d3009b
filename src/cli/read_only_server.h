#pragma once

#include <functional>
#include <map>
#include <memory>

#include "kube/api_server.h"

namespace muster::cli {

// Lets reads through and answers every write with a conflict. With a lag, it holds the events of
// all watches back for that long and plays them in the order of their versions, one for each turn
// of the loop, so that the caches pass through the states that the cluster passed through.
class ReadOnlyServer final : public kube::ApiServer {
 public:
  ReadOnlyServer(net::Scheduler& scheduler, kube::ApiServer& server, Duration lag)
      : scheduler_(scheduler), server_(server), lag_(lag) {}

  net::Handle send(kube::Request request, std::function<void(kube::Reply)> done) override;
  net::Handle watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                    std::function<void(kube::Reply)> ended) override;

  // Both are optional.
  std::function<void(const kube::Request&)> onWrite;
  std::function<void()> beforeEvent;

 private:
  using Listener = std::function<void(std::string_view)>;
  struct HeldEvent {
    Instant due;
    std::weak_ptr<Listener> listener;
    std::string line;
  };

  void hold(std::weak_ptr<Listener> listener, std::string_view line);
  void playNext();

  net::Scheduler& scheduler_;
  kube::ApiServer& server_;
  Duration lag_;
  std::multimap<ResourceVersion, HeldEvent> held_;
  net::Handle next_;
};

}  // namespace muster::cli
