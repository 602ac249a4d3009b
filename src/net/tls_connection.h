#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <functional>
#include <memory>

#include "net/asio_loop.h"
#include "net/tls_server.h"

// Only for this folder's sources.
namespace muster::net {

using Tcp = asio::ip::tcp;
using TlsContext = std::shared_ptr<asio::ssl::context>;

// What a server shares with its connections.
struct ServerContext {
  EventLoop& loop;
  ServerOptions options;
  RequestHandler handler;
  // Probes do not count, since they never cease.
  Instant lastCall = Instant::min();
  // Each answer ends its connection.
  bool windingDown = false;
  bool stopping = false;
  // The sum of what the connections hold, and what to do when that is too much.
  std::size_t heldBytes = 0;
  std::function<void()> shedBytes;
};

// Reads a request, waits for the handler and writes the answer, again and again.
class TlsConnection {
 public:
  // `closed` is called once, and never before this returns.
  static std::shared_ptr<TlsConnection> serve(std::shared_ptr<ServerContext> server,
                                              Tcp::socket socket, TlsContext context,
                                              std::function<void()> closed);
  virtual ~TlsConnection() = default;

  // Whether a request is under way.
  virtual bool busy() const = 0;
  virtual Instant idleSince() const = 0;
  // Since when it is the peer's turn. Instant::max() while it is the handler's.
  virtual Instant awaitsPeerSince() const = 0;
  // Of the request being read or the answer being written.
  virtual std::size_t sheddableBytes() const = 0;
  // Gives those back, and tells the peer why if it can.
  virtual void shed() = 0;
  virtual void close() = 0;
};

}  // namespace muster::net
