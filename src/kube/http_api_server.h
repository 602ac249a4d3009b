#pragma once

#include <memory>

#include "kube/api_server.h"
#include "kube/kubeconfig.h"
#include "net/event_loop.h"

namespace muster::kube {

// A real API server, for use on one loop's thread. Each instance has its own connections.
class HttpApiServer final : public ApiServer {
 public:
  HttpApiServer(net::EventLoop& loop, ClusterAccess access);
  ~HttpApiServer() override;

  net::Handle send(Request request, std::function<void(Reply)> done) override;
  net::Handle watch(Request request, std::function<void(std::string_view)> onEvent,
                    std::function<void(Reply)> ended) override;
  // Any path with its query, already encoded, such as "/version".
  net::Handle get(const std::string& path, Duration timeout, std::function<void(Reply)> done);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::kube
