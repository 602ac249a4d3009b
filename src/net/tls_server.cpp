#include "net/tls_server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/ip/v6_only.hpp>
#include <map>
#include <mutex>

#include "net/log.h"
#include "net/tls_connection.h"

namespace muster::net {
namespace {

Result<TlsContext> makeTlsContext(const Certificate& certificate) {
  ErrorCode failure;
  if (const auto usable = checkKeyMatches(certificate); !usable) {
    return Error{"cannot serve this certificate: " + usable.error().message};
  }
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  context->use_certificate_chain(asio::buffer(certificate.certificatePem), failure);
  if (!failure) {
    context->use_private_key(asio::buffer(certificate.keyPem), asio::ssl::context::pem, failure);
  }
  if (failure) return Error{"cannot serve this certificate: " + failure.message()};
  SSL_CTX* native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(native, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // Ask every peer for a certificate and leave the verdict to the handler. A resumed session would
  // come without its chain.
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(native, 0);
  return context;
}

// Raises the soft limit, which is often 1,024 for the sake of select().
std::size_t mostOpenFiles() {
  constexpr rlim_t kPlenty = 65536;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{std::max(files.rlim_cur, std::min(files.rlim_max, kPlenty)), files.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
}

}  // namespace

class TlsServer::Impl : public std::enable_shared_from_this<Impl> {
 public:
  explicit Impl(ServerContext shared)
      : shared_(std::make_shared<ServerContext>(std::move(shared))),
        acceptor_(shared_->loop.impl().io) {
    // The other half is for reaching the API server.
    std::size_t& most = shared_->options.maxConnections;
    most = std::min(most, mostOpenFiles() / 2);
    shared_->shedBytes = [this] { shedBytes(); };
  }

  Result<> listen() {
    const ServerOptions& options = shared_->options;
    if (options.plain) {
      // Connections take a context all the same, and never use it.
      context_ = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
    } else if (auto usable = setCertificate(options.certificate); !usable) {
      return usable;
    }
    ErrorCode failure;
    for (const asio::ip::address& address : addresses(failure)) {
      failure = bind({address, options.port});
      // Only a missing address family is a reason to try the next.
      if (!failure || failure == asio::error::address_in_use) break;
    }
    if (failure) {
      return Error{
          fmt::format("cannot listen on {}:{}: {}", options.host, options.port, failure.message())};
    }
    port_ = acceptor_.local_endpoint(failure).port();
    accept();
    return {};
  }

  std::uint16_t port() const { return port_; }

  Result<> setCertificate(const Certificate& certificate) {
    auto context = makeTlsContext(certificate);
    if (!context) return context.error();
    const std::lock_guard lock(contextMutex_);
    context_ = std::move(*context);
    return {};
  }

  void stop(std::function<void()> done, bool dropBusy) {
    shared_->stopping = true;
    stopped_ = std::move(done);
    windDownTimer_ = {};
    ErrorCode ignored;
    acceptor_.close(ignored);
    for (const auto& [id, connection] : std::map(connections_)) {
      if (dropBusy || !connection->busy()) connection->close();
    }
    reportIfStopped();
  }

  void windDown(Duration quiet, Instant until, std::function<void()> done) {
    shared_->windingDown = true;
    const Instant now = shared_->loop.monotonic();
    const Instant end = std::min(until, shared_->lastCall + quiet);
    if (end <= now) return stop(std::move(done), false);
    windDownTimer_ = shared_->loop.after(
        end - now, [this, quiet, until, done = std::move(done)] { windDown(quiet, until, done); });
  }

  Instant now() const { return shared_->loop.monotonic(); }

 private:
  std::vector<asio::ip::address> addresses(ErrorCode& failure) {
    const std::string& host = shared_->options.host;
    if (host.empty()) return {asio::ip::address_v6::any(), asio::ip::address_v4::any()};
    std::vector<asio::ip::address> found;
    for (const auto& entry : Tcp::resolver(acceptor_.get_executor())
                                 .resolve(host, "0", Tcp::resolver::passive, failure)) {
      found.push_back(entry.endpoint().address());
    }
    std::ranges::stable_partition(found, &asio::ip::address::is_v4);
    return found;
  }

  ErrorCode bind(const Tcp::endpoint& endpoint) {
    ErrorCode failure;
    acceptor_.close(failure);
    acceptor_.open(endpoint.protocol(), failure);
    if (!failure) acceptor_.set_option(Tcp::acceptor::reuse_address(true), failure);
    if (!failure && endpoint.address().is_v6())
      acceptor_.set_option(asio::ip::v6_only(false), failure);
    if (!failure) acceptor_.bind(endpoint, failure);
    if (!failure) acceptor_.listen(Tcp::acceptor::max_listen_connections, failure);
    return failure;
  }

  void accept() {
    acceptor_.async_accept([weak = weak_from_this()](ErrorCode failure, Tcp::socket socket) {
      const auto self = weak.lock();
      if (!self || self->shared_->stopping) return;
      if (!failure) {
        self->admit(std::move(socket));
        return self->accept();
      }
      log::warning("cannot accept a connection: {}", failure.message());
      self->timer_ = self->shared_->loop.after(std::chrono::milliseconds(200),
                                               [server = self.get()] { server->accept(); });
    });
  }

  void admit(Tcp::socket socket) {
    if (connections_.size() >= shared_->options.maxConnections && !closeSlowest()) return;
    const std::uint64_t id = ++lastId_;
    const std::lock_guard lock(contextMutex_);
    const auto connection = TlsConnection::serve(shared_, std::move(socket), context_, [this, id] {
      connections_.erase(id);
      reportIfStopped();
    });
    connections_.emplace(id, connection);
  }

  bool closeSlowest() {
    const auto slowest = std::ranges::min_element(
        connections_, {}, [](const auto& entry) { return entry.second->awaitsPeerSince(); });
    if (slowest == connections_.end() || slowest->second->awaitsPeerSince() == Instant::max()) {
      return false;
    }
    std::shared_ptr(slowest->second)->close();
    return true;
  }

  // The largest go first, and of those the oldest. An even share is safe, and so is a lone holder.
  void shedBytes() {
    const ServerOptions& limits = shared_->options;
    while (shared_->heldBytes > limits.maxHeldBytes) {
      const std::shared_ptr<TlsConnection> largest =
          std::ranges::max_element(connections_, {}, [](const auto& entry) {
            return entry.second->sheddableBytes();
          })->second;
      const std::size_t bytes = largest->sheddableBytes();
      if (bytes <= limits.maxHeldBytes / limits.maxConnections || bytes == shared_->heldBytes)
        return;
      largest->shed();
    }
  }

  void reportIfStopped() {
    if (!stopped_ || !connections_.empty()) return;
    timer_ = shared_->loop.after({}, std::exchange(stopped_, nullptr));
  }

  std::shared_ptr<ServerContext> shared_;
  Tcp::acceptor acceptor_;
  std::uint16_t port_ = 0;
  std::mutex contextMutex_;
  TlsContext context_;
  std::map<std::uint64_t, std::shared_ptr<TlsConnection>> connections_;
  std::uint64_t lastId_ = 0;
  std::function<void()> stopped_;
  Handle timer_;
  Handle windDownTimer_;
};

Result<std::unique_ptr<TlsServer>> TlsServer::listen(EventLoop& loop, ServerOptions options,
                                                     RequestHandler handler) {
  auto impl = std::make_shared<Impl>(ServerContext{loop, std::move(options), std::move(handler)});
  if (const auto listening = impl->listen(); !listening) return listening.error();
  return std::make_unique<TlsServer>(std::move(impl));
}

TlsServer::TlsServer(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

TlsServer::~TlsServer() {
  impl_->stop(nullptr, true);
}

std::uint16_t TlsServer::port() const {
  return impl_->port();
}

Result<> TlsServer::setCertificate(const Certificate& certificate) {
  return impl_->setCertificate(certificate);
}

void TlsServer::stop(std::function<void()> done) {
  impl_->stop(std::move(done), false);
}

void TlsServer::windDown(Duration quiet, Duration longest, std::function<void()> done) {
  impl_->windDown(quiet, impl_->now() + longest, std::move(done));
}

}  // namespace muster::net
