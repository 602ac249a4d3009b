#include "net/tls_connection.h"

#include <fmt/core.h>

#include <boost/asio/dispatch.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>

#include "net/log.h"
#include "net/openssl.h"

namespace muster::net {
namespace {

namespace http = boost::beast::http;
// One handler type for every operation keeps the templates few.
using Completion = std::function<void(ErrorCode, std::size_t)>;

constexpr std::size_t kReadSize = 16384;
// What the parser allocates for a header line, however short.
constexpr std::size_t kCostOfHeaderLine = 128;

std::string peerChain(const SSL* ssl) {
  const X509* leaf = SSL_get0_peer_certificate(ssl);
  if (leaf == nullptr) return {};
  std::string pem = toPem(leaf);
  const STACK_OF(X509)* rest = SSL_get_peer_cert_chain(ssl);
  for (int index = 0; index < sk_X509_num(rest); ++index) pem += toPem(sk_X509_value(rest, index));
  return pem;
}

StringMap parseQuery(std::string query) {
  std::ranges::replace(query, '+', ' ');
  StringMap parameters;
  for (const std::string_view pair : splitOn('&', query)) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    parameters.emplace(percentDecode(pair.substr(0, equals)),
                       percentDecode(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return parameters;
}

ServerRequest toServerRequest(http::request<http::string_body> message) {
  const std::string_view target = message.target();
  const std::size_t mark = target.find('?');
  ServerRequest request{.method = std::string(message.method_string()),
                        .path = percentDecode(target.substr(0, mark)),
                        .body = std::move(message.body())};
  if (mark != std::string_view::npos)
    request.query = parseQuery(std::string(target.substr(mark + 1)));
  for (const auto& field : message) {
    request.headers.emplace_back(lowerCase(field.name_string()), std::string(field.value()));
  }
  return request;
}

// One buffer, so that a small answer is one TLS record and one system call.
std::string toWire(const ServerResponse& response, bool keepAlive, bool withBody) {
  std::string wire =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Length: {}\r\nConnection: {}\r\n", response.status,
                  std::string_view(http::obsolete_reason(http::int_to_status(response.status))),
                  response.body.size(), keepAlive ? "keep-alive" : "close");
  Headers headers = response.headers;
  headers.emplace_back("Content-Type", response.contentType);
  for (const auto& [name, value] : headers) {
    const std::string line = name + ": " + value;
    if (line.find_first_of("\r\n") == std::string::npos) wire += line + "\r\n";
  }
  wire += "\r\n";
  if (withBody) wire += response.body;
  return wire;
}

ServerResponse plainText(int status, std::string_view text) {
  return {status, "text/plain; charset=utf-8", std::string(text) + "\n"};
}

class Connection final : public TlsConnection, public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<ServerContext> shared, Tcp::socket socket, TlsContext context,
             std::function<void()> closed)
      : shared_(std::move(shared)),
        context_(std::move(context)),
        stream_(std::move(socket), *context_),
        closed_(std::move(closed)),
        // The parser sets no limit of its own on a chunk's size line or trailer.
        buffer_(shared_->options.maxHeaderBytes + kReadSize) {}

  void start() {
    ErrorCode ignored;
    stream_.next_layer().set_option(Tcp::no_delay(true), ignored);
    if (shared_->options.plain) {
      timer_ = shared_->loop.after({}, [this] { awaitRequest(); });
      return;
    }
    if (!shared_->options.askForCertificate)
      SSL_set_verify(stream_.native_handle(), SSL_VERIFY_NONE, nullptr);
    closeAfter(shared_->options.requestTimeout);
    stream_.async_handshake(asio::ssl::stream_base::server,
                            [self = shared_from_this()](ErrorCode failure) {
                              if (failure || !self->closed_) return self->close();
                              self->peer_ = peerChain(self->stream_.native_handle());
                              self->awaitRequest();
                            });
  }

  bool busy() const override { return busy_; }
  Instant idleSince() const override { return idleSince_; }
  Instant awaitsPeerSince() const override { return awaitsPeerSince_; }
  std::size_t sheddableBytes() const override {
    return awaitsPeerSince_ == Instant::max() ? 0 : held_;
  }

  void shed() override {
    if (!parser_) return close();
    ServerResponse refusal = plainText(503, "too many large requests are under way: try again");
    refusal.headers.emplace_back("Retry-After", "1");
    interrupt(std::move(refusal));
  }

  void close() override {
    if (parser_) std::string().swap(parser_->get().body());
    hold(0);
    ErrorCode ignored;
    stream_.next_layer().close(ignored);
    timer_ = {};
    if (closed_) std::exchange(closed_, nullptr)();
  }

 private:
  using Step = void (Connection::*)(std::size_t);

  // Goes on unless the operation failed or the connection was closed meanwhile.
  Completion then(Step next) {
    return [self = shared_from_this(), next](ErrorCode failure, std::size_t size) {
      if (!self->closed_) return;
      if (self->interruption_) return self->turnAway(*self->interruption_);
      failure ? self->refuse(failure) : (self.get()->*next)(size);
    };
  }

  template <class Operation>
  void onStream(Operation operation) {
    shared_->options.plain ? operation(stream_.next_layer()) : operation(stream_);
  }
  void receive(Step next) {
    onStream([&](auto& stream) { stream.async_read_some(buffer_.prepare(kReadSize), then(next)); });
  }
  void parseMore(Step next) {
    onStream([&](auto& stream) { http::async_read_some(stream, buffer_, *parser_, then(next)); });
  }
  void sendOutput(Step next) {
    onStream([&](auto& stream) { asio::async_write(stream, asio::buffer(output_), then(next)); });
  }

  void closeAfter(Duration delay) {
    timer_ = shared_->loop.after(delay, [self = weak_from_this()] {
      if (const auto alive = self.lock()) alive->close();
    });
  }

  void hold(std::size_t bytes) {
    shared_->heldBytes = shared_->heldBytes - std::exchange(held_, bytes) + bytes;
    if (bytes > 0 && shared_->heldBytes > shared_->options.maxHeldBytes) shared_->shedBytes();
  }

  // Stops reading the request. The answer is written once the read under way has ended.
  void interrupt(ServerResponse refusal) {
    interruption_ = std::move(refusal);
    std::string().swap(parser_->get().body());
    hold(0);
    ErrorCode ignored;
    stream_.next_layer().cancel(ignored);
    closeAfter(std::chrono::seconds(1));
  }

  void awaitRequest() {
    busy_ = false;
    awaitsPeerSince_ = idleSince_ = shared_->loop.monotonic();
    if (shared_->stopping) return close();
    if (buffer_.size() > 0) return readHeader(0);
    closeAfter(shared_->options.idleTimeout);
    receive(&Connection::readHeader);
  }

  void readHeader(std::size_t received) {
    busy_ = true;
    buffer_.commit(received);
    awaitsPeerSince_ = shared_->loop.monotonic();
    timer_ = shared_->loop.after(shared_->options.requestTimeout, [this] {
      interrupt(plainText(408, fmt::format("the request did not arrive within {}",
                                           formatDuration(shared_->options.requestTimeout))));
    });
    parser_.emplace();
    parser_->header_limit(static_cast<std::uint32_t>(shared_->options.maxHeaderBytes));
    parser_->body_limit(shared_->options.maxBodyBytes);
    parseMore(&Connection::onHeader);
  }

  void onHeader(std::size_t /*size*/) {
    // The parser reserves room for a declared length at once.
    const auto lines = std::distance(parser_->get().begin(), parser_->get().end());
    declared_ =
        parser_->content_length().value_or(0) + static_cast<std::size_t>(lines) * kCostOfHeaderLine;
    if (lowerCase(parser_->get()[http::field::expect]) != "100-continue") return readBody(0);
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    sendOutput(&Connection::readBody);
  }

  void readBody(std::size_t /*size*/) {
    if (parser_->is_done()) return handle();
    hold(declared_ + (parser_->chunked() ? parser_->get().body().capacity() : 0));
    if (interruption_) return turnAway(*interruption_);
    parseMore(&Connection::readBody);
  }

  void handle() {
    keepAlive_ = parser_->keep_alive();
    withBody_ = parser_->get().method() != http::verb::head;
    ServerRequest request = toServerRequest(parser_->release());
    request.peerCertificates = peer_;
    // The body stays counted, since a handler may keep it until it answers.
    parser_.reset();
    awaitsPeerSince_ = Instant::max();
    if (request.path != "/healthz" && request.path != "/readyz") {
      shared_->lastCall = shared_->loop.monotonic();
    }
    const Respond respond = [&io = shared_->loop.impl().io, weak = weak_from_this(),
                             turn = turn_](ServerResponse response) {
      asio::dispatch(io, [weak, turn, response = std::move(response)] {
        const auto self = weak.lock();
        if (self && self->closed_ && self->turn_ == turn) self->write(response);
      });
    };
    timer_ = shared_->loop.after(shared_->options.requestTimeout,
                                 [respond] { respond(plainText(504, "no answer in time")); });
    try {
      shared_->handler(std::move(request), respond);
    } catch (const std::exception& failure) {
      log::error("a request failed: {}", failure.what());
      respond(plainText(500, "internal error"));
    }
  }

  void refuse(ErrorCode failure) {
    if (failure.category() != ErrorCode(http::error::bad_method).category() ||
        failure == http::error::end_of_stream || failure == http::error::partial_message) {
      return close();
    }
    const ServerOptions& limits = shared_->options;
    if (failure == http::error::body_limit) {
      return turnAway(
          plainText(413, fmt::format("the body is larger than {} bytes", limits.maxBodyBytes)));
    }
    if (failure == http::error::header_limit || failure == http::error::buffer_overflow) {
      return turnAway(plainText(
          431, fmt::format("the headers are larger than {} bytes", limits.maxHeaderBytes)));
    }
    turnAway(plainText(400, failure.message()));
  }

  // By value, since it may be the interruption.
  void turnAway(ServerResponse refusal) {
    interruption_.reset();
    parser_.reset();
    keepAlive_ = false;
    withBody_ = true;
    write(refusal);
  }

  void write(const ServerResponse& response) {
    ++turn_;
    keepAlive_ = keepAlive_ && !shared_->stopping && !shared_->windingDown;
    output_ = toWire(response, keepAlive_, withBody_);
    awaitsPeerSince_ = shared_->loop.monotonic();
    hold(output_.size());
    if (!closed_) return;
    closeAfter(shared_->options.requestTimeout);
    sendOutput(&Connection::onWritten);
  }

  void onWritten(std::size_t /*size*/) {
    // Swapping gives the memory back, which assigning would not.
    std::string().swap(output_);
    hold(0);
    if (keepAlive_) return awaitRequest();
    // Closing with input unread resets the connection, and the peer could lose the answer.
    ErrorCode ignored;
    stream_.next_layer().shutdown(Tcp::socket::shutdown_send, ignored);
    closeAfter(std::chrono::milliseconds(500));
    discardInput(0);
  }

  void discardInput(std::size_t /*size*/) {
    buffer_.clear();
    receive(&Connection::discardInput);
  }

  std::shared_ptr<ServerContext> shared_;
  TlsContext context_;
  asio::ssl::stream<Tcp::socket> stream_;
  // Null once it has been called.
  std::function<void()> closed_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::string peer_;
  std::string output_;
  // How many answers have been written, which tells a late or second answer from the one awaited.
  std::uint64_t turn_ = 0;
  Instant idleSince_ = shared_->loop.monotonic();
  Instant awaitsPeerSince_ = idleSince_;
  std::size_t held_ = 0;
  std::size_t declared_ = 0;
  std::optional<ServerResponse> interruption_;
  bool busy_ = false;
  bool keepAlive_ = false;
  bool withBody_ = true;
  Handle timer_;
};

}  // namespace

std::shared_ptr<TlsConnection> TlsConnection::serve(std::shared_ptr<ServerContext> server,
                                                    Tcp::socket socket, TlsContext context,
                                                    std::function<void()> closed) {
  auto connection = std::make_shared<Connection>(std::move(server), std::move(socket),
                                                 std::move(context), std::move(closed));
  connection->start();
  return connection;
}

}  // namespace muster::net
