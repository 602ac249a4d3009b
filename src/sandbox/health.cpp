#include "sandbox/health.h"

#include <fmt/core.h>

#include "net/http_client.h"

namespace muster::sandbox {

bool isHealthy(int port, std::string_view path, bool plain) {
  net::EventLoop loop;
  net::HttpClient client(loop);
  bool healthy = false;
  const net::Handle call = client.send(
      {.url = fmt::format("{}://127.0.0.1:{}{}", plain ? "http" : "https", port, path),
       .settings =
           std::make_shared<net::ConnectionSettings>(net::ConnectionSettings{.skipVerify = true}),
       .timeout = std::chrono::seconds(2)},
      [&](const net::HttpResponse& response) {
        healthy = response.status == 200;
        loop.stop();
      });
  loop.run();
  return healthy;
}

}  // namespace muster::sandbox
