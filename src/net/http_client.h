#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/certificates.h"
#include "net/event_loop.h"
#include "net/http.h"

namespace muster::net {

// How to reach and trust a server. A connection is reused only under equal settings.
struct ConnectionSettings {
  // PEM. Empty trusts the system's authorities.
  std::string caBundle;
  bool skipVerify = false;
  // Replaces the URL's host as the name that is asked for and verified.
  std::string serverName;
  // http, https or socks5. Empty follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
  std::string proxyUrl;
  // Presented if not empty.
  Certificate clientCertificate;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;
  // Null takes the defaults.
  std::shared_ptr<const ConnectionSettings> settings;
  // For the whole exchange.
  Duration timeout = std::chrono::seconds(30);
  // If no connection is ready by then, the request is never sent.
  Instant sendBy = Instant::max();
  std::size_t maxResponseBytes = std::size_t{1} << 30;
  // If set, takes the body of a 2xx response piece by piece, on a connection of its own.
  std::function<void(std::string_view)> onData;
};

struct HttpResponse {
  // 0 if no complete response came.
  int status = 0;
  Headers headers;
  std::string body;
  std::string failure;
  // Set when it is certain that the server got no byte of the request.
  bool neverSent = false;
};

// HTTP/1.1 with a pool of connections. It follows no redirect and never calls back before
// returning. Only a GET is sent again if a reused connection turns out to be dead.
class HttpClient {
 public:
  // Longer than this, a connection and its handshake count as failed.
  static constexpr Duration kConnectTimeout = std::chrono::seconds(10);

  explicit HttpClient(EventLoop& loop);
  ~HttpClient();

  Handle send(HttpRequest request, std::function<void(HttpResponse)> done);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::net
