#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "net/certificates.h"
#include "net/event_loop.h"
#include "net/http.h"

namespace muster::net {

struct ServerRequest {
  std::string method;
  // Both decoded. Of a repeated query parameter, the first counts.
  std::string path;
  StringMap query;
  Headers headers;
  std::string body;
  // PEM, leaf first; empty if the peer sent none. The peer holds the leaf's key, but nobody has
  // checked who signed it: see verifyChain().
  std::string peerCertificates;

  // `name` in lower case.
  std::string_view header(std::string_view name) const { return findHeader(headers, name); }
};

struct ServerResponse {
  int status = 200;
  std::string contentType = "application/json";
  std::string body;
  Headers headers;
};

// May be called at once or later, from any thread, while the server's loop exists. Only the first
// call counts.
using Respond = std::function<void(ServerResponse)>;
using RequestHandler = std::function<void(ServerRequest, Respond)>;

struct ServerOptions {
  // An address or a name. Empty listens on every interface.
  std::string host = "127.0.0.1";
  // 0 picks a free one.
  std::uint16_t port = 0;
  Certificate certificate;
  // HTTP without TLS, which needs no certificate.
  bool plain = false;
  // A browser that is asked has its user choose one.
  bool askForCertificate = true;

  // A review holds an object twice, and a conversion holds a page of them.
  std::size_t maxBodyBytes = std::size_t{64} << 20;
  std::size_t maxHeaderBytes = std::size_t{64} << 10;
  // Of all requests being read and answers being written. Past it, the largest is given up.
  std::size_t maxHeldBytes = std::size_t{128} << 20;
  // And at most half of the files that the process may open. Past it, the connection that has
  // waited longest for its peer is closed.
  std::size_t maxConnections = 2048;
  // Longer than Go's clients keep an idle connection, so that they close it first.
  Duration idleTimeout = std::chrono::seconds(120);
  // For each of: the handshake, reading a request, the handler's answer, writing it.
  Duration requestTimeout = std::chrono::seconds(32);
};

// HTTP/1.1, over TLS by default. The handler runs on the loop's thread.
class TlsServer {
 public:
  class Impl;

  static Result<std::unique_ptr<TlsServer>> listen(EventLoop& loop, ServerOptions options,
                                                   RequestHandler handler);
  explicit TlsServer(std::shared_ptr<Impl> impl);
  // Drops every connection. Call it on the loop's thread, or while the loop does not run.
  ~TlsServer();

  std::uint16_t port() const;
  // For new connections. Safe on any thread.
  Result<> setCertificate(const Certificate& certificate);
  // Accepts no more, and calls back once the requests under way are answered.
  void stop(std::function<void()> done);
  // Like stop(), but it first goes on serving, and ends each connection with its next answer, until
  // nobody has called for `quiet`, or for at most `longest`. A client that writes to a connection
  // just as it is closed fails, and the API server does not repeat a webhook call.
  void windDown(Duration quiet, Duration longest, std::function<void()> done);

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace muster::net
